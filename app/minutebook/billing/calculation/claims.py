"""The minutes that a client's basis would bill, before they are shared."""

from collections.abc import Callable, Iterable, Sequence

from minutebook.billing.calculation.shares import Claim
from minutebook.billing.clients import Clients
from minutebook.billing.records import Closed
from minutebook.billing.terms import Options, Terms
from minutebook.timeline.attention import Attention
from minutebook.timeline.corrections import ALL_TIME, without_cut_outs
from minutebook.timeline.focus import Candidacy, candidacy
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.spans import Span, intersect, join, subtract
from minutebook.timeline.work import CutOut, Work, added_minutes, all_minutes, all_spans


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
        """The agents' work that counts. Added time and editor time are not in it."""
        return [
            part for part in work if self._options.includes(part) and not part.ignored and part.is_an_agents
        ]

    def claim(self, work: Sequence[Work], terms: Terms, closed: Iterable[Closed] = ()) -> Claim:
        """What the client's basis would bill. Within a closed period, that goes by the statement's terms."""
        billable = self.billable(work)
        claimed = self._claimed(work, billable, terms)
        on_focus = [ALL_TIME] if terms.basis == "focus" else []
        for statement in closed:
            frozen = statement.frozen.terms
            late = intersect([statement.span], self._claimed(work, billable, frozen))
            claimed = join([*subtract(claimed, [statement.span]), *late])
            on_focus = subtract(on_focus, [statement.span])
            if frozen.basis == "focus":
                on_focus = join([*on_focus, statement.span])
        if_in_focus = on_focus and subtract(intersect(on_focus, claimed), billed_in_full(billable).spans())
        return Claim(
            intersect(claimed, all_spans(billable)), claimed, added_minutes(work).spans(), if_in_focus
        )

    def candidacy(self, work: Sequence[Work], terms: Terms) -> Candidacy:
        """What the client may get of the person's focus, whatever its basis."""
        return candidacy(work, terms.gap, terms.attention, self._has_left(work, terms))

    def blocks(self, billable: Sequence[Work], terms: Terms) -> list[Span]:
        return self._with_pauses(billable, terms, lambda some: all_minutes(some).bridged(terms.gap))

    def _claimed(self, work: Sequence[Work], billable: Sequence[Work], terms: Terms) -> list[Span]:
        if terms.basis == "active":
            return all_spans(billable)
        if terms.basis == "blocks":
            return self.blocks(billable, terms)
        if terms.basis == "focus":
            return (self.candidacy(work, terms).minutes | billed_in_full(billable)).spans()
        attention = self.attention(terms)
        return self._with_pauses(
            billable, terms, lambda some: attention.attended(some, terms.gap) | billed_in_full(some)
        )

    def _with_pauses(
        self, work: Sequence[Work], terms: Terms, minutes_of: Callable[[Sequence[Work]], MinuteSet]
    ) -> list[Span]:
        return without_cut_outs(work, minutes_of, self._has_left(work, terms)).spans()

    def _has_left(self, work: Sequence[Work], terms: Terms) -> Callable[[CutOut], bool]:
        """Tells whether a stretch was taken from the client, and not only from one of its projects."""
        return lambda cut: cut.to is None or self._clients.billed_as(cut.to, work[0].person) != terms.client


def billed_in_full(billable: Iterable[Work]) -> MinuteSet:
    """The minutes that an `include` option lets in. They are seldom near an act, so all are billed."""
    return all_minutes(part for part in billable if part.unattended or part.estimated)
