"""Cursor's files besides the editor's database: those of its CLI, and the tokens that our hook has kept."""

import re
import sqlite3
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from msgspec import Struct

from minutebook.agents.base.database import connect
from minutebook.agents.base.lines import LineReader
from minutebook.agents.base.places import read_setting
from minutebook.agents.base.reader import Reader
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Count, Tally, within_input
from minutebook.agents.cursor import AGENT, DATABASE
from minutebook.agents.cursor.database import Database
from minutebook.common.clock import MINUTE, SECOND, system_clock
from minutebook.common.values import clamped
from minutebook.messages import Checkpoint, EpochMs

# As in `<timestamp>Tuesday, Jul 21, 2026, 1:11 PM (UTC+5:30)`.
_PROMPT_TIME = re.compile(rb"<timestamp>\w+, (\w{3} \d+, \d{4}, \d+:\d\d [AP]M) \(UTC([+-]\d+)?")


class CliReader(Reader[State]):
    """The CLI records no time for an agent's work, so its files only raise the check `unread_files`."""

    state_type = State

    def read(self, checkpoint: Checkpoint | None) -> None:
        if self.path.name == "store.db":
            began_at = read_setting(self.path.with_name("meta.json"), "createdAtMs")
            self.state.not_understood_since = clamped(began_at // MINUTE) if isinstance(began_at, int) else 0
        elif not self._is_the_editors():
            self.state.not_understood_since = self._first_prompt()
            # The editor may have yet to write its database.
            self.is_provisional = system_clock() - self.path.stat().st_mtime * SECOND < 10 * MINUTE

    def _is_the_editors(self) -> bool:
        """The editor writes such transcripts too, of chats that its database has."""
        with suppress(sqlite3.Error), connect(AGENT.main_root() / DATABASE) as connection:
            return bool(Database(connection).chat(self.path.stem))
        return False

    def _first_prompt(self) -> int:
        """A minute that is no later than that."""
        with self.path.open("rb") as file:
            found = _PROMPT_TIME.search(file.read(2**18))
        with suppress(ValueError):
            if found:
                local = datetime.strptime(found[1].decode(), "%b %d, %Y, %I:%M %p").replace(tzinfo=UTC)
                return clamped(int(local.timestamp()) // 60 - (int(found[2] or 0) + 1) * 60)
        return 0


class _Turn(Struct):
    session_id: str
    sent_at: EpochMs
    turn_id: str | None = None
    model: str | None = None
    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    output_tokens: Count = 0


class TokenReader(LineReader[Thread]):
    """Each line has a turn's tokens. They replace the unknown ones that the database gave under that id."""

    state_type = Thread

    def begin(self) -> None:
        self._by_session: dict[str, Tally] = {}

    def take(self, line: bytes) -> None:
        turn = msgspec.json.decode(line, type=_Turn)
        if turn.session_id not in self._by_session:
            # With an id of its own, it isn't taken for the chat itself.
            thread = Thread(session_id=turn.session_id, thread_id=f"tokens of {turn.session_id}")
            self._by_session[turn.session_id] = Tally(thread)
            self.tallies.append(self._by_session[turn.session_id])
        tokens = within_input(
            turn.input_tokens, turn.cache_read_tokens, turn.cache_write_tokens, turn.output_tokens
        )
        request_id = turn.turn_id or f"{turn.session_id} {turn.sent_at}"
        self._by_session[turn.session_id].meter.count(request_id, turn.sent_at, turn.model, tokens)
