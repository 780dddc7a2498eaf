"""OpenCode's sessions. Their rows change in place, so each is read again from just before its change."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct

from minutebook.agents.base.reader import Reader, UnreadableFile
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Tally
from minutebook.agents.base.tokens import Count
from minutebook.common.clock import DAY, SECOND, system_clock
from minutebook.common.values import TitleRank
from minutebook.messages.delivery import Checkpoint

if TYPE_CHECKING:
    from minutebook.agents.opencode.database import Database, MessageEntry, PartEntry, SessionEntry

T = TypeVar("T")

_PLACEHOLDER_TITLE = re.compile(r"(New|Child) session - \d{4}-")
_ASKING_TOOLS = frozenset({"question", "plan_exit"})
_MAX_NESTING = 16
# A row is stamped a moment before it is committed, and several processes write.
_SLACK = 10 * SECOND


class _Cache(Struct):
    read: Count = 0
    write: Count = 0


class _Tokens(Struct):
    """A request's tokens. None of them includes another."""

    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: _Cache = msgspec.field(default_factory=_Cache)


_TOKENS = msgspec.json.Decoder[_Tokens | None](_Tokens | None)


class OpenCodeState(State):
    # What was stamped before this instant has been read, in the sessions up to this position.
    read_until: int = 0
    last_position: int = 0
    # The sessions in mid-turn, whose messages change while their own rows don't.
    unfinished: list[str] = []


class OpenCodeReader(Reader[OpenCodeState]):
    state_type = OpenCodeState

    def read(self, checkpoint: Checkpoint | None) -> None:
        # Only now, so that no other user waits for it.
        import sqlite3

        from minutebook.agents.opencode.database import Database

        self.fingerprint = str(self.path.stat().st_ino)
        if checkpoint and self.still_has(checkpoint):
            self.resume(checkpoint)
        try:
            with closing(Database(self.path)) as database:
                self._read(database)
        except (sqlite3.Error, msgspec.ValidationError) as error:
            raise UnreadableFile(f"Not a database of OpenCode's that can be read ({error})") from None

    def still_has(self, checkpoint: Checkpoint) -> bool:
        return checkpoint.fingerprint == self.fingerprint

    def _read(self, database: "Database") -> None:
        state = self.state
        began_at = system_clock()
        sessions = database.changed_sessions(state.read_until, state.last_position, state.unfinished)
        latest = min(max((entry.updated_at for entry in sessions), default=0), began_at)
        state.unfinished = []
        for session in sessions:
            is_new = session.position > state.last_position
            first_at = 0 if is_new else database.resume_at(session.id, state.read_until)
            # A fork's copied messages have new ids, and the old times.
            thread = self._read_session(database, session, max(first_at, session.created_at))
            if thread.turn_span and thread.turn_span[1] > latest - DAY:
                state.unfinished.append(session.id)
        state.read_until = max(state.read_until, latest - _SLACK)
        state.last_position = max([state.last_position, *(entry.position for entry in sessions)])
        rows = database.rows_in_coming_format()
        state.unknown_types = {"session_message": rows} if rows else {}

    def _read_session(self, database: "Database", session: "SessionEntry", first_at: int) -> Thread:
        from minutebook.agents.opencode.database import MessageEntry, PartEntry

        thread = Thread(session_id=_top_id(database, session), subagent=session.parent_id is not None)
        thread.move_to(session.directory, None)
        if not _PLACEHOLDER_TITLE.match(session.title):
            thread.offer_title(session.title, TitleRank.GENERATED)
        tally = Tally(thread)
        self.tallies.append(tally)
        for message in self._decoded(database.messages(session.id, first_at), MessageEntry):
            parts = list(self._decoded(database.parts(message.id), PartEntry))
            if message.role == "user":
                _take_prompt(tally, message, parts)
            elif message.role == "assistant":
                _take_answer(tally, message, parts)
                self._count_tokens(tally, message)
            else:
                self.skipped["a message of an unknown role"] += 1
        return thread

    def _decoded(self, rows: list[str | None], kind: type[T]) -> Iterator[T]:
        for text in rows:
            with suppress(msgspec.DecodeError):
                yield msgspec.json.decode(text or "", type=kind)
                continue
            self.skipped["a damaged row"] += 1

    def _count_tokens(self, tally: Tally, message: "MessageEntry") -> None:
        if used := self.usage(message.tokens, _TOKENS):
            output = (used.output or 0) + (used.reasoning or 0)
            tokens = used.input or 0, used.cache.read or 0, used.cache.write or 0, 0, output
            tally.meter.count(message.id, message.created_at, message.model, tokens)


def _top_id(database: "Database", session: "SessionEntry") -> str:
    top, parent = session.id, session.parent_id
    for _ in range(_MAX_NESTING):
        if parent is None:
            break
        top, parent = parent, database.parent_of(parent)
    return top


def _take_prompt(tally: Tally, message: "MessageEntry", parts: list["PartEntry"]) -> None:
    # Its parts are written a moment after it, and only they tell who wrote it.
    is_typed = any(part.type != "compaction" and not part.is_synthetic for part in parts)
    tally.prompt(message.created_at, by_person=is_typed and not tally.thread.subagent)
    tally.show_life(message.created_at)


def _take_answer(tally: Tally, message: "MessageEntry", parts: list["PartEntry"]) -> None:
    """Take in an answer.

    Only a message's start is a sign of life. One tool's end says nothing of another that waits.
    """
    tally.thread.move_to(message.cwd, None)
    tally.begin_turn(message.created_at)
    tally.work(message.created_at)
    tally.show_life(message.created_at)
    # Each is a time, and whether a wait for the user ended then.
    steps = [(part.created_at, False) for part in parts]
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
    if message.error == "MessageAbortedError":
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
