"""What the agents' modules have in common."""

import os
import re
from abc import ABC, abstractmethod
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from pathlib import Path
from typing import ClassVar

import msgspec
from msgspec import Struct

from minutebook.agents.hooks import Hooks
from minutebook.clock import MINUTE, parse_instant, to_instant
from minutebook.delivery import Tick, Title
from minutebook.protocol import Outcome
from minutebook.values import TitleRank, storable

UNREADABLE = (ValueError, msgspec.DecodeError, RecursionError)

_MAX_UNKNOWN_TYPES = 20
_MAX_TURN_ENDS = 16
_TYPE_NAME = re.compile(r"[\w$./-]{1,64}", re.ASCII)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")

_parse_time = datetime.fromisoformat
_MILLISECOND = timedelta(milliseconds=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)

# Where a minute was worked: the folder, the branch, and whether nobody was there.
Place = tuple[str | None, str | None, bool]
# When a turn ended, how, its id if the agent gives one, and when it began if the agent says so.
TurnEnd = tuple[int, Outcome, str | None, int | None]


class Role(IntEnum):
    """What a file is. Files are read in this order, since each kind draws on the one before."""

    MAIN = 0
    SUBAGENT = 1
    TITLES = 2


class State(Struct, omit_defaults=True):
    """What a reader knows of a file so far. It is stored with the checkpoint, so fields may only be added."""

    # The session that gets the minutes, which for a subagent is its parent.
    session_id: str | None = None
    subagent: bool = False
    thread_id: str | None = None
    lineage: str | None = None
    parent_session_id: str | None = None
    source_type: str | None = None
    source_id: str | None = None
    first_cwd: str | None = None
    cwd: str | None = None
    branch: str | None = None
    recorded_project: str | None = None
    first_work_at: int | None = None
    # Held only until there is a session to give it to.
    title: Title | None = None
    skipping: bool = False
    unattended_since: int | None = None
    unattended: list[tuple[int, int]] = []
    replay_before: int = 0
    replay_below: int = 0
    unknown_types: dict[str, int] = {}
    # The latest turn. While it is known to be under way, also when it began and when it last showed life.
    turn_id: str | None = None
    turn_span: tuple[int, int] | None = None

    def unattended_at(self, instant: int) -> bool:
        if self.unattended_since is not None and instant >= self.unattended_since:
            return True
        return any(start <= instant < end for start, end in self.unattended)


class _Kind(Struct):
    type: str


_KIND = msgspec.json.Decoder(_Kind)


class Reader(ABC):
    """Turns one file's lines into minutes. It decodes only the fields that it names."""

    # The record types that it looks into, and those that it knows not to be work.
    READS: ClassVar[frozenset[str]] = frozenset()
    IGNORES: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, path: Path, role: Role, state: State) -> None:
        self.path = path
        self.state = state
        self.titles: dict[str, Title] = {}
        self.skipped = Counter[str]()
        self.turn_ends = deque[TurnEnd](maxlen=_MAX_TURN_ENDS)
        self._minutes: dict[int, list[int]] = {}
        self._places: dict[int, Place] = {}
        # The minute that `work_at` last saw. The records that follow within it only move `_latest` on.
        self._tick = [0, 0, 0]
        self._noted = self._latest = self._minute_end = _LONG_AGO
        state.subagent = state.subagent or role is Role.SUBAGENT

    @abstractmethod
    def read(self, line: bytes) -> None:
        """Take in one record. It must decode the line before it changes anything."""

    def finish(self) -> None:  # noqa: B027
        """Called after the last line that is there for now."""

    def feed(self, line: bytes) -> bool:
        """Take in one line, and say whether it was a record."""
        try:
            self.read(line)
        except UNREADABLE:
            return self.feed_mended(line)
        return True

    def feed_mended(self, line: bytes) -> bool:
        """As `feed`, for a line that `read` has refused."""
        # An agent that cuts long output in the middle of an emoji writes half a surrogate pair.
        line = _SURROGATE.sub(r"\\ufffd", line.decode("utf-8-sig", errors="replace")).strip().encode()
        try:
            try:
                if line:
                    self.read(line)
            except msgspec.ValidationError:
                # A type that we don't look into may use our field names in its own way.
                if (kind := _KIND.decode(line).type) in self.READS:
                    return False
                self.pass_over(kind)
        except UNREADABLE:
            return False
        return True

    def instant(self, timestamp: str | None) -> int | None:
        try:
            return parse_instant(timestamp or "")
        except ValueError:
            self.skipped["no readable time"] += 1
            return None

    def work_at(self, timestamp: str | None) -> None:
        """As `work(instant(timestamp))`, but quicker for a record in the minute of the one before."""
        try:
            moment = _parse_time(timestamp or "")
            if self._latest <= moment < self._minute_end:
                self._latest = moment
                self._tick[2] += 1
                return
            instant = to_instant(moment)
            minute_end = moment + _MILLISECOND * (MINUTE - instant % MINUTE - 1)
        except (ValueError, TypeError, OverflowError):
            self.work(self.instant(timestamp))
            return
        self._settle()
        self.work(instant)
        self._tick, self._minute_end = self._minutes[instant // MINUTE], minute_end
        self._noted = self._latest = moment

    def _settle(self) -> None:
        if self._latest is not self._noted:
            self._tick[1] = max(self._tick[1], to_instant(self._latest))

    def work(self, instant: int | None) -> None:
        if instant is None:
            return
        minute = instant // MINUTE
        if (tick := self._minutes.get(minute)) is None:
            state = self.state
            self._minutes[minute] = [instant, instant, 1]
            self._places[minute] = state.cwd, state.branch, state.unattended_since is not None
            if state.first_work_at is None:
                state.first_work_at = instant
            return
        tick[2] += 1
        if instant > tick[1]:
            tick[1] = instant
        elif instant < tick[0]:
            tick[0] = instant

    def end_turn(self, instant: int | None, outcome: Outcome) -> None:
        state = self.state
        if instant is not None:
            self.turn_ends.append(
                (instant, outcome, state.turn_id, state.turn_span[0] if state.turn_span else None)
            )
        state.turn_span = None

    def move_to(self, cwd: str | None, branch: str | None) -> None:
        if cwd:
            self.state.cwd = cwd
            self.state.first_cwd = self.state.first_cwd or cwd
        if branch is not None:
            self.state.branch = branch

    def entitle(self, text: str | None, rank: TitleRank) -> None:
        if text and (self.state.title is None or rank >= self.state.title.rank):
            self.state.title = Title(storable(text), rank)

    def pass_over(self, kind: str | None) -> None:
        """Count a record that is not work, if its type is new, so that a change of format shows."""
        if kind in self.IGNORES or kind in self.READS:
            return
        unknown = self.state.unknown_types
        name = kind if kind and _TYPE_NAME.fullmatch(kind) else "(other)"
        if name not in unknown and len(unknown) >= _MAX_UNKNOWN_TYPES:
            name = "(other)"
        unknown[name] = unknown.get(name, 0) + 1

    def ticks(self) -> dict[Place, list[Tick]]:
        self._settle()
        found: dict[Place, list[Tick]] = {}
        for minute, (first, last, records) in self._minutes.items():
            found.setdefault(self._places[minute], []).append((first, last, records))
        return found


def text_of(raw: msgspec.Raw) -> str:
    """Decode a string that was left raw, because most records' text is never looked at."""
    value = msgspec.json.decode(raw) if raw else None
    return value if isinstance(value, str) else ""


@dataclass(frozen=True)
class Agent:
    name: str
    label: str
    # The agent's folder is `$variable/under_variable` if that is set, and else `~/default_folder`.
    variable: str | None
    default_folder: str
    # The only places in that folder that are read, and the roles of the files there.
    places: tuple[str, ...]
    layout: Mapping[Role, re.Pattern[str]]
    reader: type[Reader]
    hooks: Hooks
    under_variable: str = ""

    def home(self) -> Path:
        if self.variable and (chosen := os.environ.get(self.variable)):
            return Path(chosen, self.under_variable).expanduser().absolute()
        return Path.home() / self.default_folder

    def role(self, relative_path: str) -> Role | None:
        return next((role for role, shape in self.layout.items() if shape.fullmatch(relative_path)), None)
