"""What each client's basis would bill of a person's minutes, and its exact share where several claim one."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import chain, pairwise
from typing import NamedTuple, cast

from minutebook.billing.clients import Clients
from minutebook.billing.records import BilledTime, Closed
from minutebook.billing.terms import Options, Terms
from minutebook.common.cancellation import stop_if_cancelled, until_cancelled
from minutebook.timeline.corrections import without_cut_outs
from minutebook.timeline.focus import Attention, Candidacy, candidacy, leaves_client
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, Span, overlaps
from minutebook.timeline.work import Work, added_minutes, all_minutes


class Claim(NamedTuple):
    """A client's time. `claimed` is `worked` plus the pauses that its basis bills. `added` may overlap it.

    `if_in_focus` is the part of `claimed` that it gets only where it has the person's focus.
    """

    worked: MinuteSet
    claimed: MinuteSet
    added: MinuteSet
    if_in_focus: MinuteSet

    @property
    def with_added(self) -> MinuteSet:
        return self.claimed | self.added


class Portion(NamedTuple):
    """What a client gets of a minute, and who else has that minute or was billed for it."""

    part: Fraction
    others: frozenset[str]


# Fractions are slow to make and to compare, unless they are the same object. A bill has few different ones.
_fraction = cache(Fraction)
WHOLE = Portion(Fraction(1), frozenset())


@lru_cache(maxsize=2**14)
def _portion(numerator: int, denominator: int, others: frozenset[str]) -> Portion:
    """Equal portions are nearly always one object, so that a `Share` can join their spans quickly."""
    return Portion(_fraction(numerator, denominator), others)


class Share:
    """A client's portion of every minute that it claims."""

    def __init__(self) -> None:
        self._spans: list[Span] = []
        self._portions: list[Portion] = []

    def add(self, span: Span, portion: Portion) -> None:
        if self._spans and self._spans[-1][1] == span[0] and self._portions[-1] is portion:
            self._spans[-1] = self._spans[-1][0], span[1]
        else:
            self._spans.append(span)
            self._portions.append(portion)

    def within(self, minutes: MinuteSet) -> Iterator[tuple[Span, Portion]]:
        for index, span in overlaps(self._spans, minutes.spans()):
            yield span, self._portions[index]

    def count(self, minutes: MinuteSet) -> Fraction:
        """How much the client has of these minutes."""
        parts = (portion.part * (end - start) for (start, end), portion in self.within(minutes))
        return sum(parts, Fraction())


class _Minute(NamedTuple):
    """Who has something to do with a minute. `taken` is what statements have billed of it."""

    working: set[str]
    claiming: set[str]
    adding: set[str]
    wanting_focus: set[str]
    in_focus: set[str]
    taken: frozenset[tuple[str, Fraction]]


# The sets of a `_Minute`. A `Claim` has the minutes of the first four, in that order.
_ROLES = 5


def share_out(
    claims: Mapping[str, Claim],
    billed: Iterable[tuple[str, BilledTime]],
    reopened: Collection[str],
    focus: Mapping[str, MinuteSet],
    unassigned: Set[str],
) -> dict[str, Share]:
    """Each client's share.

    `billed` is the time of statements, by client. A `reopened` client is shared as if it had none.
    `focus` has the minutes that each client has won, whatever its basis.
    """
    # Each client has a bit for each role. By minute, these are the bits that flip there.
    members = [(client, role) for client in claims for role in range(_ROLES)]
    flips: defaultdict[int, int] = defaultdict(int)
    for bit, (client, role) in until_cancelled(enumerate(members)):
        flip = 1 << bit
        for edge in chain.from_iterable((*claims[client], focus.get(client, NO_MINUTES))[role].spans()):
            flips[edge] ^= flip
    billed_edges: defaultdict[int, list[tuple[str, Fraction]]] = defaultdict(list)
    for client, time in billed:
        billed_edges[time.start].append((client, time.part))
        billed_edges[time.end].append((client, -time.part))

    roles = 0
    by_statements: dict[str, Fraction] = {}
    taken = frozenset[tuple[str, Fraction]]()
    shares = {client: Share() for client in claims}
    divided: dict[object, list[tuple[Share, Portion]]] = {}
    for span in pairwise(sorted({*flips, *billed_edges})):
        start = span[0]
        roles ^= flips.get(start, 0)
        if start in billed_edges:
            for client, step in billed_edges[start]:
                if part := by_statements.pop(client, 0) + step:
                    by_statements[client] = part
            taken = frozenset(by_statements.items())
        if (portions := divided.get((roles, taken))) is None:
            stop_if_cancelled()
            by_client = _divide(_minute_of(roles, members, taken), reopened, unassigned)
            portions = divided[roles, taken] = [(shares[name], own) for name, own in by_client.items()]
        for share, portion in portions:
            share.add(span, portion)
    return shares


def _minute_of(
    roles: int, members: Sequence[tuple[str, int]], taken: frozenset[tuple[str, Fraction]]
) -> _Minute:
    """`roles` has a bit for each of the `members`, which are a client and the number of a role."""
    minute = _Minute(set(), set(), set(), set(), set(), taken)
    while roles:
        bit = roles.bit_length() - 1
        roles ^= 1 << bit
        client, role = members[bit]
        cast(set[str], minute[role]).add(client)
    return minute


def _dues(minute: _Minute, unassigned: Set[str]) -> dict[str, Fraction]:
    """Who is due what of a minute. Added time comes first, then focus, then work, and then pauses."""
    if minute.adding:
        return dict.fromkeys(minute.adding, _fraction(1, len(minute.adding)))
    parts = len(minute.in_focus) or 1
    winners = minute.wanting_focus & minute.in_focus
    others = minute.working - minute.wanting_focus
    if claiming := minute.claiming - minute.wanting_focus:
        # Beside a client on another basis, unassigned work only shares the minutes in which it worked.
        others |= winners & minute.working & unassigned
        others = others or claiming
        winners -= unassigned
    dues = dict.fromkeys(winners, _fraction(1, parts))
    if others and len(dues) < parts:
        dues |= dict.fromkeys(others, _fraction(parts - len(dues), parts * len(others)))
    return dues


def _divide(minute: _Minute, reopened: Collection[str], unassigned: Set[str]) -> dict[str, Portion]:
    """Divide a minute. Each gets its due, but together they get no more than statements have left."""
    dues = _dues(minute, unassigned)
    taken = dict(minute.taken)
    parts = _within_what_is_left(dues, taken, minute.adding, reopened) if taken else dues
    portions = {}
    for client in minute.claiming | minute.adding:
        numerator, denominator = parts[client].as_integer_ratio() if client in parts else (0, 1)
        rivals = {
            *(minute.in_focus if client in minute.wanting_focus and not minute.adding else dues),
            *taken,
        }
        if numerator and client in unassigned:
            rivals.update(dues)
        rivals.discard(client)
        portions[client] = _portion(numerator, denominator, frozenset(rivals))
    return portions


def _within_what_is_left(
    dues: dict[str, Fraction], taken: dict[str, Fraction], adding: set[str], reopened: Collection[str]
) -> dict[str, Fraction]:
    """Each client's part of a minute that statements have `taken` some of."""
    # Two people who have since been merged may both have been billed for it.
    left = max(_fraction(0), _fraction(1) - sum(taken.values()))
    unbilled = adding or dues.keys() - taken.keys()
    parts = {}
    for client, due in dues.items():
        if client in reopened and client in taken:
            open_part, sharers = min(_fraction(1), left + taken[client]), {*unbilled, client}
        elif client in unbilled:
            open_part, sharers = left, {*unbilled}
        else:
            continue
        parts[client] = min(due, open_part * due / sum(dues[name] for name in sharers))
    return parts


class Claimer:
    def __init__(self, work: Sequence[Work], clients: Clients, options: Options) -> None:
        """Make it from everyone's work, before any filter."""
        self._clients = clients
        self._options = options
        self.attention_within = cache(partial(Attention, work))

    def billable(self, work: Iterable[Work]) -> list[Work]:
        """The agents' work that counts. Added time and editor time are not in it."""
        return [
            part for part in work if self._options.includes(part) and not part.ignored and part.is_an_agents
        ]

    def claim(self, work: Sequence[Work], terms: Terms, closed: Iterable[Closed]) -> Claim:
        """What the client's basis would bill. Within a closed period, that goes by the statement's terms."""
        billable = self.billable(work)
        claimed = self._claimed(work, billable, terms)
        by_focus = claimed if terms.basis == "focus" else NO_MINUTES
        for statement in closed:
            frozen = statement.frozen.terms
            late = self._claimed(work, billable, frozen).within(statement.span)
            claimed = claimed.outside(statement.span) | late
            by_focus = by_focus.outside(statement.span) | (late if frozen.basis == "focus" else NO_MINUTES)
        worked = claimed & all_minutes(billable)
        return Claim(worked, claimed, added_minutes(work), by_focus - billed_in_full(billable))

    def candidacy(self, work: Sequence[Work], terms: Terms) -> Candidacy:
        """What the client may get of the person's focus, whatever its basis."""
        return candidacy(work, terms.gap, terms.attention, leaves_client(terms.client, work, self._clients))

    def blocks(self, billable: Sequence[Work], terms: Terms) -> MinuteSet:
        return self._with_pauses(billable, terms, lambda some: all_minutes(some).bridged(terms.gap))

    def _claimed(self, work: Sequence[Work], billable: Sequence[Work], terms: Terms) -> MinuteSet:
        if terms.basis == "active":
            return all_minutes(billable)
        if terms.basis == "blocks":
            return self.blocks(billable, terms)
        if terms.basis == "focus":
            return self.candidacy(work, terms).minutes | billed_in_full(billable)
        attention = self.attention_within(terms.attention)
        return self._with_pauses(
            billable, terms, lambda some: attention.attended(some, terms.gap) | billed_in_full(some)
        )

    def _with_pauses(
        self, work: Sequence[Work], terms: Terms, minutes_of: Callable[[Sequence[Work]], MinuteSet]
    ) -> MinuteSet:
        return without_cut_outs(work, minutes_of, leaves_client(terms.client, work, self._clients))


def billed_in_full(billable: Iterable[Work]) -> MinuteSet:
    """The minutes that an `include` option lets in. They are seldom near an act, so all are billed."""
    return all_minutes(part for part in billable if part.unattended or part.estimated)
