"""A reader for one thread in a file of JSON lines that grows at its end."""

import hashlib
import re
from abc import abstractmethod
from io import BufferedIOBase
from typing import BinaryIO, ClassVar, TypeVar

import msgspec
from msgspec import Struct

from minutebook.agents.base.reader import Reader, Role, UnreadableFile
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import Tally
from minutebook.messages import Checkpoint
from minutebook.protocol import Outcome

T = TypeVar("T", bound=Thread)
Stream = BinaryIO | BufferedIOBase

MAX_LINE = 256 * 2**20
TOO_LONG = f"over {MAX_LINE >> 20} MB"

_PIECE = 4 * 2**20
_BUFFER = 2**18
_FINGERPRINTED = 1024
_UNDECODABLE = (ValueError, msgspec.DecodeError, RecursionError)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


class _AnyRecord(Struct):
    type: str


class LineReader(Reader[T]):
    """Reads JSON lines. A subclass decodes only the fields that it names, so text is skipped over."""

    # The record types that it looks into, and those that it knows not to be work.
    READS: ClassVar[frozenset[str]] = frozenset()
    IGNORES: ClassVar[frozenset[str]] = frozenset()

    tally: Tally

    @abstractmethod
    def take(self, line: bytes) -> None:
        """Take in one record. It must decode the line before it changes anything."""

    def begin(self) -> None:
        """Set up the tally. This comes before the first line, once the state is known."""
        if self.role is Role.SUBAGENT:
            self.state.subagent = True
        self.tally = Tally(self.state)
        self.tallies.append(self.tally)

    def open(self) -> Stream:
        return self.path.open("rb", buffering=_BUFFER)

    def read(self, checkpoint: Checkpoint | None) -> None:
        with self.open() as file:
            if checkpoint and _fingerprint(file, checkpoint.offset) == checkpoint.fingerprint:
                self.resume(checkpoint)
            self.begin()
            file.seek(self.offset)
            self.offset = self.take_lines(file, self.offset)
            self.fingerprint = _fingerprint(file, self.offset)

    def read_document(self) -> None:
        """In place of `read`, for a file that is one JSON document, and is rewritten whole."""
        self.begin()
        if self.path.stat().st_size > MAX_LINE:
            raise UnreadableFile(f"A JSON document {TOO_LONG}")
        if not self.try_to_take(self.path.read_bytes()):
            raise UnreadableFile("Not a UTF-8 JSON transcript")

    def still_has(self, checkpoint: Checkpoint) -> bool:
        if not checkpoint.fingerprint:
            return super().still_has(checkpoint)
        with self.open() as file:
            return _fingerprint(file, checkpoint.offset) == checkpoint.fingerprint

    def take_lines(self, file: Stream, offset: int) -> int:
        """Take in every line from here on, and return the offset after the last whole one."""
        while line := file.readline(_PIECE):
            size = len(line)
            if size == _PIECE and not line.endswith(b"\n"):
                # Measure a long line before holding it, so that one past the limit costs no memory.
                rest, is_whole = _measure_rest_of_line(file)
                size += rest
                text_size = size - 1 if is_whole else size
                if text_size > MAX_LINE:
                    self.skipped[TOO_LONG] += 1
                    if is_whole:
                        offset += size
                    continue
                line = self._read_again(offset, size)
            try:
                self.take(line)
            except _UNDECODABLE:
                if not self._take_mended(line):
                    if not line.endswith(b"\n"):
                        self._count_cr_lines(line)
                        break  # half written: it is read again when the file grows
                    self.skipped["not a UTF-8 JSON record"] += 1
            offset += size
        return offset

    def try_to_take(self, line: bytes) -> bool:
        """Take in one line, and say whether it was a record."""
        try:
            self.take(line)
        except _UNDECODABLE:
            return self._take_mended(line)
        return True

    def end_turn_at(self, timestamp: str | None, outcome: Outcome) -> None:
        instant = self.instant(timestamp)
        if instant is not None:
            self.tally.end_turn(instant, outcome)

    def interrupt_at(self, timestamp: str | None) -> None:
        """End a turn that the person stopped. The record of that is not work."""
        instant = self.instant(timestamp)
        if instant is None:
            return
        if not self.state.subagent and self.state.first_work_at is not None:
            self.tally.act(instant)
        self.tally.end_turn(instant, "cancelled")

    def pass_over(self, record_type: str | None) -> None:
        """Skip a record that is not work, and count it if its type is new."""
        if record_type not in self.IGNORES and record_type not in self.READS:
            self.count_unknown(record_type)

    def _take_mended(self, line: bytes) -> bool:
        text = line.decode("utf-8-sig", errors="replace").strip()
        if not text:
            return True
        # An agent that cuts long output in the middle of an emoji writes half a surrogate pair.
        mended = _SURROGATE.sub(r"\\ufffd", text).encode()
        try:
            self.take(mended)
        except msgspec.ValidationError:
            return self._take_foreign(mended)
        except _UNDECODABLE:
            return False
        return True

    def _take_foreign(self, line: bytes) -> bool:
        """Skip a record of a type that we don't look into, which may use our field names in its own way."""
        try:
            record_type = msgspec.json.decode(line, type=_AnyRecord).type
        except _UNDECODABLE:
            return False
        self.pass_over(record_type)
        return record_type not in self.READS

    def _read_again(self, offset: int, size: int) -> bytes:
        with self.open() as file:
            file.seek(offset)
            return file.read(size)

    def _count_cr_lines(self, line: bytes) -> None:
        if joints := line.count(b"}\r{"):
            self.skipped["lines end in CR alone, not in LF"] += joints + 1


def text_of(raw: msgspec.Raw) -> str:
    """Decode a string that was left raw, because most records' text is never looked at."""
    value = msgspec.json.decode(raw) if raw else None
    return value if isinstance(value, str) else ""


def is_given(raw: msgspec.Raw) -> bool:
    return bytes(raw) not in (b"", b"null")


def _measure_rest_of_line(file: Stream) -> tuple[int, bool]:
    """Its size, and whether it ends in a newline."""
    size = 0
    while piece := file.readline(_PIECE):
        size += len(piece)
        if piece.endswith(b"\n"):
            return size, True
    return size, False


def _fingerprint(file: Stream, offset: int) -> str:
    """A digest of both ends of what has been read, which tells a grown file from a replaced one."""
    digest = hashlib.blake2b(digest_size=8)
    length = min(offset, _FINGERPRINTED)
    for start in (0, offset - length):
        file.seek(start)
        digest.update(file.read(length))
    return digest.hexdigest()
