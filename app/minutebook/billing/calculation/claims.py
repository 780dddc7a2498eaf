"""The minutes that a client's basis would bill, before they are shared."""

from collections.abc import Callable, Iterable, Sequence

from minutebook.billing.calculation.shares import Claim
from minutebook.billing.clients import Clients
from minutebook.billing.records import Closed
from minutebook.billing.terms import Options, Terms
from minutebook.timeline.attention import Attention
from minutebook.timeline.corrections import without_cut_outs
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.spans import Span, intersect, join, subtract
from minutebook.timeline.work import CutOut, Work, all_minutes, all_spans


class Claimer:
    def __init__(self, work: Sequence[Work], clients: Clients, options: Options) -> None:
        """Make it from everyone's work, before any filter."""
        self._work = work
        self._clients = clients
        self._options = options
        self._attention: dict[int, Attention] = {}

    def attention(self, terms: Terms) -> Attention:
        if terms.attention not in self._attention:
            self._attention[terms.attention] = Attention(self._work, terms.attention)
        return self._attention[terms.attention]

    def billable(self, work: Iterable[Work]) -> list[Work]:
        """The agents' work that counts. Added time is not in it."""
        return [
            part
            for part in work
            if self._options.includes(part) and not part.ignored and part.added_by is None
        ]

    def claim(self, work: Sequence[Work], terms: Terms, closed: Iterable[Closed] = ()) -> Claim:
        """What the client's basis would bill. Within a closed period, that goes by the statement's terms."""
        billable = self.billable(work)
        claimed = self._claimed(billable, terms)
        for statement in closed:
            late = intersect([statement.span], self._claimed(billable, statement.frozen.terms))
            claimed = join([*subtract(claimed, [statement.span]), *late])
        added = all_spans(part for part in work if part.added_by is not None and not part.ignored)
        return Claim(intersect(claimed, all_spans(billable)), claimed, added)

    def blocks(self, billable: Sequence[Work], terms: Terms) -> list[Span]:
        return self._with_pauses(billable, terms, lambda some: all_minutes(some).bridged(terms.gap))

    def _claimed(self, work: Sequence[Work], terms: Terms) -> list[Span]:
        if terms.basis == "active":
            return all_spans(work)
        if terms.basis == "blocks":
            return self.blocks(work, terms)
        attention = self.attention(terms)
        return self._with_pauses(
            work, terms, lambda some: attention.attended(some, terms.gap) | billed_in_full(some)
        )

    def _with_pauses(
        self, work: Sequence[Work], terms: Terms, minutes_of: Callable[[Sequence[Work]], MinuteSet]
    ) -> list[Span]:
        def has_left_the_client(cut_out: CutOut) -> bool:
            return cut_out.to is None or self._clients.billed_as(cut_out.to, work[0].person) != terms.client

        return without_cut_outs(work, minutes_of, has_left_the_client).spans()


def billed_in_full(billable: Iterable[Work]) -> MinuteSet:
    """The minutes that an `include` option lets in. They are seldom near an act, so all are billed."""
    return all_minutes(part for part in billable if part.unattended or part.estimated)
