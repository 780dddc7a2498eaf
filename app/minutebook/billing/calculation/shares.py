"""Share one person's minutes among the clients that claim them, in exact fractions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from minutebook.billing.records import BilledTime
from minutebook.timeline.spans import Span, overlaps


class Claim(NamedTuple):
    """A client's time, as sorted spans that don't overlap.

    `claimed` is `worked` plus the pauses that its basis bills. `added` may overlap it.
    """

    worked: Sequence[Span]
    claimed: Sequence[Span]
    added: Sequence[Span] = ()


class Portion(NamedTuple):
    """What a client gets of a minute, and who else has that minute or was billed for it."""

    part: Fraction
    others: frozenset[str]


WHOLE = Portion(Fraction(1), frozenset())


class Share:
    """A client's portion of every minute that it claims."""

    def __init__(self) -> None:
        self._spans: list[Span] = []
        self._portions: list[Portion] = []

    def add(self, span: Span, portion: Portion) -> None:
        if self._spans and self._spans[-1][1] == span[0] and self._portions[-1] == portion:
            self._spans[-1] = self._spans[-1][0], span[1]
        else:
            self._spans.append(span)
            self._portions.append(portion)

    def within(self, spans: Iterable[Span]) -> Iterator[tuple[Span, Portion]]:
        for index, span in overlaps(self._spans, spans):
            yield span, self._portions[index]

    def minutes_within(self, spans: Iterable[Span]) -> Fraction:
        return sum((portion.part * (end - start) for (start, end), portion in self.within(spans)), Fraction())


class _Minute(NamedTuple):
    """Who has something to do with a minute. `taken` is what statements have billed of it."""

    working: frozenset[str]
    claiming: frozenset[str]
    adding: frozenset[str]
    taken: frozenset[tuple[str, Fraction]]


def share_out(
    claims: Mapping[str, Claim], billed: Iterable[tuple[str, BilledTime]] = (), reopened: Collection[str] = ()
) -> dict[str, Share]:
    """Each client's share.

    `billed` is the time of statements, by client. A `reopened` client is shared as if it had none.
    """
    work_edges = _edges({client: claim.worked for client, claim in claims.items()})
    claim_edges = _edges({client: claim.claimed for client, claim in claims.items()})
    add_edges = _edges({client: claim.added for client, claim in claims.items()})
    billed_edges: defaultdict[int, list[tuple[str, Fraction]]] = defaultdict(list)
    for client, time in billed:
        billed_edges[time.start].append((client, time.part))
        billed_edges[time.end].append((client, -time.part))

    working = claiming = adding = frozenset[str]()
    taken: dict[str, Fraction] = {}
    shares = {client: Share() for client in claims}
    divided: dict[_Minute, dict[str, Portion]] = {}
    for start, end in pairwise(sorted({*work_edges, *claim_edges, *add_edges, *billed_edges})):
        # At each of its edges, a client either comes in or drops out.
        working ^= work_edges[start]
        claiming ^= claim_edges[start]
        adding ^= add_edges[start]
        for client, step in billed_edges[start]:
            if part := taken.pop(client, 0) + step:
                taken[client] = part
        minute = _Minute(working, claiming, adding, frozenset(taken.items()))
        if minute not in divided:
            divided[minute] = _divide(minute, reopened)
        for client, portion in divided[minute].items():
            shares[client].add((start, end), portion)
    return shares


def _divide(minute: _Minute, reopened: Collection[str]) -> dict[str, Portion]:
    """Divide a minute. Added time takes it whole. Else it goes to those that worked, or to those that pause.

    Each gets an equal part, but together they get no more than statements have left.
    """
    sharers = minute.adding or minute.working or minute.claiming
    taken = dict(minute.taken)
    left = 1 - sum(taken.values(), Fraction())
    unbilled = minute.adding or sharers - taken.keys()
    portions = {}
    for client in minute.claiming | minute.adding:
        part = Fraction()
        if client in sharers and client in reopened and client in taken:
            part = (left + taken[client]) / len(unbilled | {client})
        elif client in unbilled:
            part = left / len(unbilled)
        equal_part = Fraction(1, len(sharers))
        portions[client] = Portion(min(part, equal_part), sharers.union(taken) - {client})
    return portions


def _edges(spans_by_client: Mapping[str, Sequence[Span]]) -> defaultdict[int, set[str]]:
    """By minute, the clients that have a span that starts or ends there."""
    edges: defaultdict[int, set[str]] = defaultdict(set)
    for client, spans in spans_by_client.items():
        for start, end in spans:
            edges[start].add(client)
            edges[end].add(client)
    return edges
