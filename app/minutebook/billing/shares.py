"""Share one person's minutes among the clients that claim them, in exact fractions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from minutebook.timeline.spans import Span, overlaps


class Claim(NamedTuple):
    """A client's time, as sorted spans that don't overlap.

    `claimed` is `worked` plus the pauses that its basis bills.
    """

    worked: Sequence[Span]
    claimed: Sequence[Span]


class Share:
    """A client's spans, each with the number of clients that have a part in it."""

    def __init__(self) -> None:
        self._spans: list[Span] = []
        self._sharers: list[int] = []

    def add(self, span: Span, sharers: int) -> None:
        self._spans.append(span)
        self._sharers.append(sharers)

    def within(self, spans: Iterable[Span]) -> Fraction:
        minutes_by_sharers = Counter[int]()
        for index, (start, end) in overlaps(self._spans, spans):
            minutes_by_sharers[self._sharers[index]] += end - start
        return sum(
            (Fraction(minutes, sharers) for sharers, minutes in minutes_by_sharers.items()), Fraction()
        )


def share_out(claims: Mapping[str, Claim]) -> dict[str, Share]:
    """A minute goes to the clients that worked in it, or if none did, to those that claim it as a pause."""
    work_edges = _edges({client: claim.worked for client, claim in claims.items()})
    claim_edges = _edges({client: claim.claimed for client, claim in claims.items()})
    working: set[str] = set()
    claiming: set[str] = set()
    shares = {client: Share() for client in claims}
    for start, end in pairwise(sorted(work_edges.keys() | claim_edges.keys())):
        # At each of its edges, a client either comes in or drops out.
        working ^= work_edges[start]
        claiming ^= claim_edges[start]
        sharers = working or claiming
        for client in sharers:
            shares[client].add((start, end), len(sharers))
    return shares


def _edges(spans_by_client: Mapping[str, Sequence[Span]]) -> defaultdict[int, set[str]]:
    """By minute, the clients that have a span that starts or ends there."""
    edges: defaultdict[int, set[str]] = defaultdict(set)
    for client, spans in spans_by_client.items():
        for start, end in spans:
            edges[start].add(client)
            edges[end].add(client)
    return edges
