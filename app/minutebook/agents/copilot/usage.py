"""Copilot's tokens. Newer releases record each request, and older ones only a run's totals, when it ends."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from minutebook.agents.base.tally import PARTIAL, Count, Meter, within_input

_Sum = Annotated[int, Meta(ge=0, le=10**12)] | None
_MAX_REQUESTS = 20_000


class Request(Struct, rename="camel"):
    model: str | None = None
    api_call_id: str | None = None
    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    output_tokens: Count = 0


class _Requests(Struct):
    count: Annotated[int, Meta(ge=0, le=10**6)] = 1


class _Sums(Struct, rename="camel"):
    input_tokens: _Sum = 0
    cache_read_tokens: _Sum = 0
    cache_write_tokens: _Sum = 0
    output_tokens: _Sum = 0


class ModelTotals(Struct):
    requests: _Requests = msgspec.field(default_factory=_Requests)
    usage: _Sums = msgspec.field(default_factory=_Sums)

    def figures(self) -> list[int]:
        """The number of requests, and then the arguments of `within_input`."""
        return [self.requests.count, *(figure or 0 for figure in msgspec.structs.astuple(self.usage))]


REQUEST = msgspec.json.Decoder[Request | None](Request | None)
TOTALS = msgspec.json.Decoder[dict[str, ModelTotals] | None](dict[str, ModelTotals] | None)
OUTPUT = msgspec.json.Decoder[Count](Count)


class Runs(Struct, omit_defaults=True):
    """What is known of one session's tokens. A run lasts from a start or a resume to a shutdown."""

    # Whether this run records each request.
    is_itemized: bool = False
    # The times of this run's answers, for which only totals will come.
    answers: list[int] = []
    # By model: the figures of the last shutdown.
    last_totals: dict[str, list[int]] = {}
    # Set in a fork until its first totals, which have its original's requests too.
    has_copies: bool = False

    def begin_run(self) -> None:
        self.is_itemized = False
        self.answers = []

    def count_answer(
        self, meter: Meter, session: str, instant: int, model: str | None, output: Count
    ) -> None:
        """Count an answer's output until the totals come, which those of a killed run never do."""
        if not self.is_itemized and len(self.answers) < _MAX_REQUESTS:
            self.answers.append(instant)
            meter.count(f"{session} answer {instant}", instant, model, (0, 0, 0, 0, output or 0), PARTIAL)

    def count_request(
        self, meter: Meter, session: str, instant: int, event_id: str | None, used: Request
    ) -> None:
        self.is_itemized = True
        self._withdraw_answers(meter, session)
        tokens = within_input(
            used.input_tokens, used.cache_read_tokens, used.cache_write_tokens, used.output_tokens
        )
        meter.count(f"{used.api_call_id or event_id} {instant}", instant, used.model, tokens)

    def count_totals(self, meter: Meter, session: str, instant: int, totals: dict[str, ModelTotals]) -> None:
        """Share a run's totals evenly among its requests, and those among the times of its answers."""
        given = {model: own.figures() for model, own in totals.items()}
        of_this_run = self._since_last_totals(given)
        self.last_totals = given
        if self.is_itemized or self.has_copies:
            self.has_copies = False
            self.answers = []
            return
        times = self.answers or [instant]
        self._withdraw_answers(meter, session)
        for model, (count, *sums) in of_this_run.items():
            # No request may have more tokens than a column holds.
            count = min(max(count, max(sums) // 10**9 + 1), _MAX_REQUESTS)
            whole = within_input(*sums)
            for index in range(count):
                plain, read, written, _, output = ((figure + index) // count for figure in whole)
                at = times[index * len(times) // count]
                meter.count(
                    f"{session} {instant} {model} {index}", at, model, (plain, read, written, 0, output)
                )

    def _since_last_totals(self, given: dict[str, list[int]]) -> dict[str, list[int]]:
        """Some releases count each run by itself, and others go on from the last, as the requests show."""
        nothing = [0] * 5
        growth = {
            model: [
                new - old
                for new, old in zip(
                    given.get(model, nothing), self.last_totals.get(model, nothing), strict=True
                )
            ]
            for model in given | self.last_totals
        }
        has_only_grown = all(figure >= 0 for figures in growth.values() for figure in figures)
        covers_the_run = sum(count for count, *_ in growth.values()) >= len(self.answers)
        return growth if has_only_grown and covers_the_run else given

    def _withdraw_answers(self, meter: Meter, session: str) -> None:
        for instant in self.answers:
            meter.withdraw(f"{session} answer {instant}")
        self.answers = []
