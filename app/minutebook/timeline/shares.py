"""Share one person's minutes among the clients that claim them, in exact fractions."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple, TypeVar

from minutebook.timeline.spans import Span, overlaps

K = TypeVar("K", bound=Hashable)


class Claim(NamedTuple):
    """Both are joined, and what is claimed includes what is worked."""

    worked: Sequence[Span]
    claimed: Sequence[Span]


class Share:
    """A client's stretches of time, each with the number of clients that have a part in it."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self.among: list[int] = []

    def within(self, spans: Iterable[Span]) -> Fraction:
        minutes = Counter[int]()
        for index, (start, end) in overlaps(self.spans, spans):
            minutes[self.among[index]] += end - start
        return sum((Fraction(count, among) for among, count in minutes.items()), Fraction())


def share_out(claims: Mapping[K, Claim]) -> dict[K, Share]:
    """A minute goes to the clients that worked in it, or if none did, to those that claim it as a pause."""
    working: set[K] = set()
    claiming: set[K] = set()
    edges: dict[int, list[tuple[set[K], K]]] = defaultdict(list)
    for client, claim in claims.items():
        for present, spans in ((working, claim.worked), (claiming, claim.claimed)):
            for span in spans:
                for minute in span:
                    edges[minute].append((present, client))
    shares = {client: Share() for client in claims}
    for start, end in pairwise(sorted(edges)):
        for present, client in edges[start]:
            present ^= {client}
        for client in (sharers := working or claiming):
            shares[client].spans.append((start, end))
            shares[client].among.append(len(sharers))
    return shares
