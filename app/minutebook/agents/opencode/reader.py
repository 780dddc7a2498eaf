"""OpenCode's sessions. Their rows change in place, so each is read again from just before its change."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct

from minutebook.agents.base.database import DatabaseReader
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Count, Tally, Tokens, conditions_of
from minutebook.agents.opencode.database import (
    VERSION_1,
    MessageEntry,
    PartEntry,
    SessionEntry,
    Tables,
    layouts,
    require_known,
)
from minutebook.common.clock import DAY, SECOND, system_clock
from minutebook.common.values import TitleRank
from minutebook.protocol import Outcome

T = TypeVar("T")

_PLACEHOLDER_TITLE = re.compile(r"(New|Child) session - \d{4}-")
_ASKING_TOOLS = frozenset({"question", "plan_exit"})
_ABORTED = frozenset({"MessageAbortedError", "aborted"})
# These and the next are version 2's.
_OUTCOMES: dict[str | None, Outcome] = {"interrupted": "cancelled", "failed": "error"}
_NOT_WORK = frozenset({"synthetic", "system", "skill", "native", "agent-switched", "model-switched"})
_MAX_NESTING = 16
# A row is stamped a moment before it is committed, and several processes write.
_SLACK = 10 * SECOND


class _Cache(Struct):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct):
    """A request's tokens."""

    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)
    total: Count = None

    def apart(self, version: str | None) -> Tokens:
        """Up to 1.3.15, the output mostly includes the reasoning. The `total` shows that, if there is one."""
        given, read, written = self.input or 0, self.cache.read or 0, self.cache.write or 0
        output, reasoning = self.output or 0, self.reasoning or 0
        if self.total:
            is_included = self.total < given + read + written + output + reasoning
        else:
            is_included = (0, 0, 1) < tuple(map(int, re.findall(r"\d{1,9}", version or ""))) <= (1, 3, 15)
        return given, read, written, 0, output if is_included and reasoning <= output else output + reasoning


_TOKENS = msgspec.json.Decoder[_Tokens | None](_Tokens | None)


class OpenCodeState(State):
    # What was stamped before this instant has been read, in the sessions up to these positions, by table.
    read_until: int = 0
    last_positions: dict[str, int] = {}
    # The sessions in mid-turn, whose messages change while their own rows don't.
    unfinished: list[str] = []


class OpenCodeReader(DatabaseReader[OpenCodeState]):
    state_type = OpenCodeState

    def read_database(self, connection: sqlite3.Connection) -> None:
        state = self.state
        began_at = system_clock()
        changed = [(tables, session) for tables in layouts(connection) for session in self._changed(tables)]
        latest = min(max((session.updated_at for _, session in changed), default=0), began_at)
        positions = dict(state.last_positions)
        unfinished = []
        for tables, session in changed:
            name = tables.layout.sessions
            is_new = session.position > state.last_positions.get(name, 0)
            positions[name] = max(positions.get(name, 0), session.position)
            first_at = 0 if is_new else tables.resume_at(session.id, state.read_until)
            # A fork's copied messages have new ids, and the old times.
            thread = self._read_session(tables, session, max(first_at, session.created_at))
            if thread.turn_span and thread.turn_span[1] > latest - DAY:
                unfinished.append(session.id)
        state.read_until = max(state.read_until, latest - _SLACK)
        state.last_positions = positions
        state.unfinished = unfinished
        require_known(connection)

    def _changed(self, tables: Tables) -> Iterator[SessionEntry]:
        state = self.state
        position = state.last_positions.get(tables.layout.sessions, 0)
        return self._decoded(
            tables.changed_sessions(state.read_until, position, state.unfinished), SessionEntry
        )

    def _read_session(self, tables: Tables, session: SessionEntry, first_at: int) -> Thread:
        thread = Thread(session_id=_top_id(tables, session), subagent=session.parent_id is not None)
        thread.move_to(session.directory, None)
        if not _PLACEHOLDER_TITLE.match(session.title or ""):
            thread.offer_title(session.title, TitleRank.GENERATED)
        tally = Tally(thread)
        self.tallies.append(tally)
        is_version_1 = tables.layout is VERSION_1
        for message in self._decoded(tables.messages(session.id, first_at), MessageEntry):
            parts = list(self._decoded(tables.parts(message.id), PartEntry))
            self._take_message(tally, message, parts, is_version_1)
            self._count_tokens(tally, message, parts, session.version)
        return thread

    def _take_message(
        self, tally: Tally, message: MessageEntry, parts: list[PartEntry], is_version_1: bool
    ) -> None:
        if message.role == "user":
            # In version 1, its parts are written a moment after it, and only they tell who wrote it.
            is_typed = not is_version_1 or any(
                part.type != "compaction" and not part.is_synthetic for part in parts
            )
            tally.prompt(message.created_at, by_person=is_typed and not tally.thread.subagent)
            tally.show_life(message.created_at)
        elif message.role == "assistant":
            _take_answer(tally, message, parts)
        elif message.role == "idle":
            if tally.thread.turn_span:
                tally.end_turn(message.created_at, _OUTCOMES.get(message.finish, "completed"))
        elif message.role == "shell":
            tally.reply(message.created_at, by_person=not tally.thread.subagent)
        elif message.role == "compaction":
            tally.work(message.created_at)
        elif message.role == "location-switched":
            tally.thread.move_to(message.cwd, None)
        elif message.role not in _NOT_WORK:
            self.count_unknown(message.role)

    def _decoded(self, rows: Sequence[str | None], kind: type[T]) -> Iterator[T]:
        for text in rows:
            if entry := self.decoded(text or "", kind, "row"):
                yield entry

    def _count_tokens(
        self, tally: Tally, message: MessageEntry, parts: list[PartEntry], version: str | None
    ) -> None:
        """Older releases make several requests for one message, which then has only the last one's tokens."""
        earlier_steps = [part for part in parts if part.type == "step-finish"][:-1]
        requests = [
            (f"{message.id} {index}", part.created_at, part.tokens)
            for index, part in enumerate(earlier_steps)
        ]
        conditions = conditions_of(provider=message.provider)
        for request_id, instant, raw in [*requests, (message.id, None, message.tokens)]:
            if used := self.usage(raw, _TOKENS):
                tokens = used.apart(version)
                tally.meter.count(
                    request_id, instant or message.created_at, message.model, tokens, conditions
                )


def _top_id(tables: Tables, session: SessionEntry) -> str:
    top, parent = session.id, session.parent_id
    for _ in range(_MAX_NESTING):
        if parent is None:
            break
        top, parent = parent, tables.parent_of(parent)
    return top


def _take_answer(tally: Tally, message: MessageEntry, parts: list[PartEntry]) -> None:
    """Take in an answer.

    Only a message's start is a sign of life. One tool's end says nothing of another that waits.
    """
    tally.thread.move_to(message.cwd, None)
    tally.begin_turn(message.created_at)
    tally.work(message.created_at)
    tally.show_life(message.created_at)
    # Each is a time, and whether a wait for the user ended then.
    steps = [(part.created_at, False) for part in parts if part.created_at]
    for part in parts:
        if part.ended_at:
            steps.append((part.ended_at, bool(part.was_refused) or part.tool in _ASKING_TOOLS))
    for instant, is_reply in sorted(steps):
        if is_reply:
            tally.reply(instant)
        else:
            tally.answer(instant)
    if message.completed_at is None:
        return
    if message.error in _ABORTED:
        tally.reply(message.completed_at, by_person=not tally.thread.subagent)
        tally.end_turn(message.completed_at, "cancelled")
        return
    tally.answer(message.completed_at)
    if not (message.finish or message.error or tally.thread.subagent):
        tally.act(message.created_at)  # no model answered, so it was a `!` command
    if message.error:
        tally.end_turn(message.completed_at, "error")
    elif any(part.was_refused for part in parts):
        tally.end_turn(message.completed_at, "cancelled")
    elif message.finish not in ("tool-calls", "unknown"):
        tally.end_turn(message.completed_at, "completed")
