"""The tokens of one thread's requests. Every agent counts in its own way, and this is the common one."""

from collections import defaultdict
from functools import lru_cache
from hashlib import blake2b
from typing import Annotated

from msgspec import Meta

from minutebook.common.clock import MINUTE
from minutebook.common.values import UNKNOWN, storable
from minutebook.messages.delivery import ModelRequests, RequestFigures

# As an agent writes it. The sum of two still fits a column.
Count = Annotated[int, Meta(ge=0, le=10**9)] | None

# No token is in two of them: plain input, cache reads, cache writes for five minutes and for an hour, and
# output with its reasoning.
Tokens = tuple[int, int, int, int, int]

UNREADABLE = "token counts that can't be read"
# The condition of a request that is known to have had more tokens than were recorded.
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
