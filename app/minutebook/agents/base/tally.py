"""The minutes of one thread. A reader says what kind each record is, and the rules here do the rest.

`docs/reference/time.md` defines acts, running minutes and unattended work. All that these rules must remember
is in the thread's state, so a file gives the same result wherever it is cut.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated

from msgspec import Meta

from minutebook.agents.base.state import Thread, TurnEnd
from minutebook.common.clock import MINUTE
from minutebook.common.values import UNKNOWN, TitleRank, storable
from minutebook.messages import ModelRequests, RequestFigures, Revision
from minutebook.protocol import Outcome

# As an agent writes it. The sum of two still fits a column.
Count = Annotated[int, Meta(ge=0, le=10**9)] | None

# No token is in two of them: plain input, cache reads, cache writes for five minutes and for an hour, and
# output with its reasoning.
Tokens = tuple[int, int, int, int, int]

UNREADABLE = "token counts that can't be read"
# The condition of a request that is known to have had more tokens than were recorded, if any were.
PARTIAL = "tokens=partial"
_HASHER = blake2b(digest_size=8)
_from_bytes = int.from_bytes
_NONE: Tokens = (0, 0, 0, 0, 0)
_USUAL = frozenset({"standard", "default", "auto", "not_available", "global"})


@lru_cache(maxsize=256)
def conditions_of(**given: str | None) -> str:
    """What sets a price besides the model, as in `provider=openrouter speed=fast`."""
    return " ".join(
        f"{name}={'-'.join(value.split())}"
        for name, value in sorted(given.items())
        if value and value not in _USUAL
    )


def request_key(request_id: str) -> int:
    hasher = _HASHER.copy()  # quicker than making one
    hasher.update(request_id.encode())
    return _from_bytes(hasher.digest()) >> 2


def within_input(total: Count, cache_read: Count, cache_write: Count, output: Count) -> Tokens:
    """The tokens of an agent whose input includes what was read from the cache, and written to it."""
    read = cache_read or 0
    written = cache_write or 0
    return max((total or 0) - read - written, 0), read, written, 0, output or 0


class Meter:
    def __init__(self) -> None:
        self._by_id: dict[str, tuple[int, str | None, str, Tokens]] = {}
        self.withdrawn: list[int] = []

    def count(
        self, request_id: str, instant: int, model: str | None, tokens: Tokens, conditions: str = ""
    ) -> None:
        """Count a request. One that is written many times keeps its first time and its largest figures."""
        if known := self._by_id.get(request_id):
            instant = min(instant, known[0])
            if _size(tokens) <= _size(known[3]):
                _, model, conditions, tokens = known
        if tokens != _NONE:
            self._by_id[request_id] = instant, model, conditions, tokens

    def count_unknown(self, request_id: str, instant: int, model: str | None) -> None:
        """Count a request whose tokens weren't recorded, so that it doesn't look free."""
        self._by_id.setdefault(request_id, (instant, model, PARTIAL, _NONE))

    def withdraw(self, request_id: str) -> None:
        """Take back a request that this sync or an earlier one counted, and that has a better record."""
        self._by_id.pop(request_id, None)
        self.withdrawn.append(request_key(request_id))

    def readings(self) -> list[ModelRequests]:
        by_model: defaultdict[tuple[str | None, str], list[RequestFigures]] = defaultdict(list)
        for request_id, (instant, model, conditions, tokens) in self._by_id.items():
            by_model[model, conditions].append((request_key(request_id), instant // MINUTE) + tokens)  # noqa: RUF005
        return [
            ModelRequests(storable(model or UNKNOWN), requests, storable(conditions))
            for (model, conditions), requests in by_model.items()
        ]


def _size(tokens: Tokens) -> tuple[int, int]:
    """What to compare two copies of a request by. The output leads, since it grows during an answer."""
    return tokens[-1], sum(tokens)


# In whole minutes. Longer silences were mostly a person who was away.
MAX_SILENCE = 10
# How long a tool counts as running, where the agent records when it began.
MAX_TOOL_RUN = 180

_MAX_TURN_ENDS = 16


# The folder, the branch, and whether the work is scheduled and scripted.
Circumstances = tuple[str | None, str | None, bool, bool]


@dataclass
class Marks:
    """The minutes that have each kind of record under one set of circumstances."""

    # For each minute whose first work was here: the first instant, the last, and the number of records.
    ticks: dict[int, list[int]] = field(default_factory=dict)
    worked: set[int] = field(default_factory=set)
    acts: set[int] = field(default_factory=set)
    running: set[int] = field(default_factory=set)


class Tally:
    def __init__(self, thread: Thread) -> None:
        self.thread = thread
        self.meter = Meter()
        self.turn_ends = deque[TurnEnd](maxlen=_MAX_TURN_ENDS)
        self.marks: defaultdict[Circumstances, Marks] = defaultdict(Marks)
        # These three are filled in by `finish`.
        self.dismissed = Revision()
        self.usage: list[ModelRequests] = []
        self.withdrawn_requests: list[int] = []
        self._ticks: dict[int, list[int]] = {}
        self._dismissed_minutes: set[int] = set()
        self._dismissed_titles: dict[TitleRank, str] = {}

    # Records that are work

    def work(self, instant: int) -> None:
        """Work that is no act, and says nothing of the silence before it."""
        minute = instant // MINUTE
        marks = self._marks()
        marks.worked.add(minute)
        tick = self._ticks.get(minute)
        if tick is None:
            self._ticks[minute] = marks.ticks[minute] = [instant, instant, 1]
            if self.thread.first_work_at is None:
                self.thread.first_work_at = instant
            return
        tick[2] += 1
        if instant > tick[1]:
            tick[1] = instant
        elif instant < tick[0]:
            tick[0] = instant

    def prompt(self, instant: int, by_person: bool) -> None:
        """A message that starts a turn."""
        self.begin_turn(instant)
        self._work_by(instant, by_person)

    def interject(self, instant: int) -> None:
        """A prompt that a person types while the turn goes on."""
        self.thread.unsettled_silence += self._silence_before(instant)
        self._work_by(instant, by_person=True)
        self._hear(instant)

    def answer(self, instant: int, began_at: int | None = None) -> None:
        """The model's answer or a tool's result. `began_at` is when that tool really began."""
        thread = self.thread
        if thread.command_at is not None:
            self.act(thread.command_at)
            thread.command_at = None
        self.work(instant)
        since = thread.silent_since
        if began_at is not None:
            first = began_at // MINUTE
            self._marks().running.update(range(first, min(instant // MINUTE, first + MAX_TOOL_RUN)))
        elif since is not None and since <= instant <= since + MINUTE and not thread.unsettled_silence:
            # Most answers come too soon to leave a silent minute.
            thread.silent_since = instant
            return
        elif silence := [*thread.unsettled_silence, *self._silence_before(instant)]:
            self._marks().running.update(silence)
        thread.unsettled_silence = []
        self._hear(instant)

    def answers(self, instants: Iterable[int]) -> None:
        """The same as `answer` for each. After the first in a minute, the others can only widen its tick."""
        start = end = 0
        tick = [0, 0, 0]
        thread = self.thread
        for instant in instants:
            if start <= instant < end:
                start = thread.silent_since = tick[1] = instant
                tick[2] += 1
            else:
                self.answer(instant)
                tick = self._ticks[instant // MINUTE]
                start = max(tick[1], thread.silent_since or 0)
                end = instant - instant % MINUTE + MINUTE

    def reply(self, instant: int, by_person: bool = True) -> None:
        """The result of a tool that asked the user, or was refused. The silence before it was a wait."""
        self.thread.unsettled_silence = []
        self._work_by(instant, by_person)
        self._hear(instant)

    # Records that are not work

    def act(self, instant: int) -> None:
        """The person is there, which ends an unattended run."""
        thread = self.thread
        if thread.unattended_since is not None and instant >= thread.unattended_since:
            thread.unattended.append((thread.unattended_since, instant))
            thread.unattended_since = None
        self._marks().acts.add(instant // MINUTE)

    def begin_turn(self, instant: int) -> None:
        self.thread.silent_since = instant
        self.thread.unsettled_silence = []
        self.thread.command_at = None

    def command(self, instant: int) -> None:
        """A slash command. It is an act if an answer follows, before `drop_command` or another turn."""
        self.begin_turn(instant)
        self.thread.command_at = instant

    def drop_command(self) -> None:
        if self.thread.command_at is not None:
            self.thread.command_at = None
            self.thread.silent_since = None

    def schedule(self, instant: int) -> None:
        """A schedule starts a turn."""
        self.begin_turn(instant)
        if self.thread.unattended_since is None:
            self.thread.unattended_since = instant

    def show_life(self, instant: int) -> None:
        """A turn is under way, for an agent whose records tell."""
        started_at, alive_at = self.thread.turn_span or (instant, instant)
        self.thread.turn_span = started_at, max(instant, alive_at)

    def end_turn(self, instant: int, outcome: Outcome) -> None:
        thread = self.thread
        started_at = thread.turn_span[0] if thread.turn_span else None
        self.turn_ends.append(TurnEnd(instant, outcome, thread.turn_id, started_at))
        thread.turn_span = None
        thread.silent_since = None
        thread.unsettled_silence = []

    def dismiss(self, instant: int) -> None:
        """A record that an earlier reader counted as work. Only what is dismissed is ever removed."""
        self._dismissed_minutes.add(instant // MINUTE)

    def dismiss_title(self, text: str | None, rank: TitleRank) -> None:
        """A title that an earlier reader took, and that is another session's."""
        if text:
            self._dismissed_titles[rank] = storable(text)

    def finish(self) -> None:
        """Fill in the results, and drop all that only the reading needed. A worker then hands this back."""
        if self.turn_ends:
            self.thread.last_end = self.turn_ends[-1]._replace(started_at=None)
        minutes = sorted(self._dismissed_minutes - self._ticks.keys())
        self.dismissed = Revision(minutes, list(self._dismissed_titles.values()))
        self.usage = self.meter.readings()
        self.withdrawn_requests = self.meter.withdrawn
        self.meter = Meter()
        self._ticks = {}

    def _marks(self) -> Marks:
        thread = self.thread
        return self.marks[thread.cwd, thread.branch, thread.unattended_since is not None, thread.scripted]

    def _work_by(self, instant: int, by_person: bool) -> None:
        if by_person:
            self.act(instant)
        self.work(instant)

    def _silence_before(self, instant: int) -> range:
        """The whole minutes since the turn's latest record, unless there are too many."""
        since = self.thread.silent_since
        if since is None:
            return range(0)
        minutes = range(since // MINUTE + 1, instant // MINUTE)
        return minutes if len(minutes) <= MAX_SILENCE else range(0)

    def _hear(self, instant: int) -> None:
        # Records repeat, and come out of order.
        since = self.thread.silent_since
        if since is None or instant > since:
            self.thread.silent_since = instant
