"""A reader turns one of an agent's files into tallies, whatever the file's format."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from minutebook.agents.base.state import State
from minutebook.agents.base.tally import UNREADABLE, Tally
from minutebook.common.clock import MINUTE, parse_instant, parse_instants
from minutebook.common.values import clamped
from minutebook.messages import Checkpoint, LimitReading, Title

S = TypeVar("S", bound=State)
U = TypeVar("U")

_MAX_UNKNOWN_TYPES = 20
_TYPE_NAME = re.compile(r"[\w$./-]{1,64}", re.ASCII)
_OTHER_TYPES = "(other)"


class Role(IntEnum):
    """What a file is. Files are read in this order, since each kind draws on the one before."""

    # An earlier transcript of a session that has a main one too.
    SUPERSEDED = -1
    MAIN = 0
    SUBAGENT = 1
    # It has no work, and only adds to other files' sessions: their titles, or their tokens.
    EXTRAS = 2


class UnreadableFile(Exception):
    """The file isn't in its format. What was found so far is kept, and the file is tried again."""


class Reader(ABC, Generic[S]):
    """Reads one file once, often in a worker process."""

    state_type: type[S]

    def __init__(self, path: Path, role: Role) -> None:
        self.path = path
        self.role = role
        # These three go into the checkpoint. The last two are for files that are read by position.
        self.state = self.state_type()
        self.offset = 0
        self.fingerprint = ""
        self.is_from_start = True
        # Set it if the result waits for another file. The next sync then reads this one, changed or not.
        self.is_provisional = False
        # One for each thread that has something new.
        self.tallies: list[Tally] = []
        # Titles that this file gives to other files' sessions.
        self.titles: dict[str, Title] = {}
        # The latest reading of each of a subscription's windows, by its length.
        self.limits: dict[int, LimitReading] = {}
        # The records that were left out, by cause.
        self.skipped = Counter[str]()

    @abstractmethod
    def read(self, checkpoint: Checkpoint | None) -> None:
        """Take in what is new since the checkpoint, or all of the file. A repeat does no harm."""

    def finish(self) -> None:
        """Settle what is still held back. This comes after `read`, even one that failed."""

    def still_has(self, checkpoint: Checkpoint) -> bool:
        """Whether all that had been read by then is still in the file."""
        return self.path.stat().st_size >= checkpoint.size

    def resume(self, checkpoint: Checkpoint | None) -> None:
        """Go on from a checkpoint, unless its state can't be understood."""
        if checkpoint is None:
            return
        with suppress(msgspec.DecodeError):
            self.state = msgspec.json.decode(checkpoint.state, type=self.state_type)
            self.offset = checkpoint.offset
            self.is_from_start = False

    def instant(self, timestamp: str | None) -> int | None:
        """Read a record's time, or count the record as skipped."""
        try:
            return parse_instant(timestamp or "")
        except ValueError:
            self.skipped["no readable time"] += 1
            return None

    def instants(self, timestamps: list[str]) -> Sequence[int | None]:
        """The same as `instant` for each."""
        try:
            return parse_instants(timestamps)
        except ValueError:
            return list(map(self.instant, timestamps))

    def usage(self, raw: msgspec.Raw, decoder: msgspec.json.Decoder[U | None]) -> U | None:
        """Decode a record's token counts. They go apart, so that a change in them costs no minutes."""
        try:
            return decoder.decode(raw) if raw else None
        except (msgspec.DecodeError, UnicodeError):
            self.skipped[UNREADABLE] += 1
            return None

    def decoded(self, raw: msgspec.Raw | str, kind: type[U], noun: str) -> U | None:
        """Decode one record of a document or a table, or count it as damaged. The others are still read."""
        try:
            return msgspec.json.decode(raw, type=kind)
        except (msgspec.DecodeError, UnicodeError):
            self.skipped[f"a damaged {noun}"] += 1
            return None

    def expected(self, records: list[U] | None) -> list[U]:
        """A document's list of records. Without one, its layout is unknown."""
        if records is None:
            self.count_unknown(None)
        return records or []

    def count_unknown(self, record_type: str | None) -> None:
        counts = self.state.unknown_types
        name = record_type or ""
        has_room = name in counts or len(counts) < _MAX_UNKNOWN_TYPES
        if not (has_room and _TYPE_NAME.fullmatch(name)):
            name = _OTHER_TYPES
        counts[name] = counts.get(name, 0) + 1


_HEAD = 2**18
# Quotes within a string are escaped, so a conversation that a record only quotes doesn't match.
_SPEAKER = rb'"(?:role|type|kind)"\s*:\s*"(?:%s)'
_PERSON = re.compile(_SPEAKER % b"user|human")
_MODEL = re.compile(_SPEAKER % b"assistant|model|agent|gemini")
_TIME = re.compile(rb'"(?:timestamp|ts|time|created(?:_at|At)?)"\s*:\s*(?:"([^"]{10,40})"|(\d{13})\b)')


def conversation_start(path: Path) -> int | None:
    """The first minute in a file, if its beginning has times, a person's words and a model's."""
    with path.open("rb") as file:
        head = file.read(_HEAD)
    time = _TIME.search(head)
    if not (time and _PERSON.search(head) and _MODEL.search(head)):
        return None
    with suppress(ValueError):
        return clamped((parse_instant(time[1].decode()) if time[1] else int(time[2])) // MINUTE)
    return 0
