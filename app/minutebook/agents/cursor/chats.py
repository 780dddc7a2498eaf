"""The chats in the database of Cursor's editor. One that has changed is read again whole."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

import msgspec

from minutebook.agents.base.database import DatabaseReader
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Tally
from minutebook.agents.cursor.database import Chat, Database, Landmark, Message, folders_of
from minutebook.common.clock import DAY, MINUTE, parse_instant, system_clock
from minutebook.common.ids import is_session_id
from minutebook.common.values import TitleRank, clamped, storable

T = TypeVar("T")

_USER, _ASSISTANT = 1, 2
_ASKING_TOOL = "ask_question"
# For this long after its last message, a chat's rows may still change in place.
_SETTLING = 30 * MINUTE
# A window lists a new chat a moment late. Minutes keep their first folder, so they wait this long for it.
_FOLDER_DELAY = 2 * MINUTE
_MOST_TIMELESS = 50
_MOST_PARENTS = 500
# Some subagents have messages and no chat, under an id that begins so.
_TASK = "task-"
# By then, Cursor gave each message a time.
_TIMES_BEGAN = parse_instant("2025-11-01T00:00Z")


class _Timed(NamedTuple):
    at: int
    key: str
    message: Message


class CursorState(State):
    landmarks: list[Landmark] = []
    unsettled: list[str] = []
    # By the latest subagents' ids. Only the parent may tell, and it needn't change when they do.
    parents: dict[str, str] = {}


class ChatReader(DatabaseReader[CursorState]):
    state_type = CursorState

    def read_database(self, connection: sqlite3.Connection) -> None:
        database = Database(connection)
        is_known = database.has_table("cursorDiskKV") and (
            database.has_key("composerData:") or not database.has_key("agentKv:")
        )
        self.state.not_understood_since = None if is_known else 0
        if is_known:
            self._read_changes(database)

    def _read_changes(self, database: Database) -> None:
        state, now = self.state, system_clock()
        # First, so that what is written meanwhile comes after them.
        landmarks = database.landmarks()
        changed = database.chats_written_since(state.landmarks) | set(state.unsettled)
        chats = {chat_id: self._chat(database, chat_id) for chat_id in sorted(changed)}
        parents = state.parents
        for chat_id, chat in chats.items():
            parents |= dict.fromkeys(map(_cleaned, chat.subagent_ids or ()), chat_id)
            parents |= {chat_id: _cleaned(chat.parent_id)} if chat.parent_id else {}
        sessions = {chat_id: self._session_of(chat_id) for chat_id in chats}
        mains = {each: chats.get(each) or self._chat(database, each) for each in sessions.values() if each}
        folders = self._folders(database, mains)

        state.landmarks, state.unsettled = landmarks, []
        # A subagent comes after its parent.
        for chat_id in sorted(chats, key=parents.__contains__):
            messages = self._messages(database, chat_id, chats[chat_id])
            if not messages:
                continue
            if (session_id := sessions[chat_id]) is None:
                self.skipped["a subagent whose chat is unknown"] += len(messages)
                continue
            if abs(now - messages[-1].at) < _SETTLING:
                state.unsettled.append(chat_id)
            if session_id not in folders and abs(now - messages[0].at) < _FOLDER_DELAY:
                self.is_provisional = True
                continue
            thread = Thread(
                session_id=session_id, thread_id=storable(chat_id), subagent=chat_id != session_id
            )
            thread.move_to(folders.get(session_id), None)
            thread.offer_title(chats[chat_id].name, TitleRank.GENERATED)
            self._take_chat(thread, chats[chat_id], messages)
        state.parents = dict(list(parents.items())[-_MOST_PARENTS:])
        self._shorten_timeless()

    def _session_of(self, chat_id: str) -> str | None:
        """The chat that gets its minutes: itself, or a subagent's topmost parent."""
        for _ in range(16):
            chat_id = self.state.parents.get(chat_id, chat_id)
        return chat_id if is_session_id(chat_id) and not chat_id.startswith(_TASK) else None

    def _folders(self, database: Database, chats: dict[str, Chat]) -> dict[str, str]:
        began_at = min((chat.created_at or 0 for chat in chats.values()), default=0)
        since = 0 if self.is_from_start else began_at - DAY
        return folders_of(chats, database, self.path.parents[1] / "workspaceStorage", since)

    def _chat(self, database: Database, chat_id: str) -> Chat:
        return next((chat for _, chat in self._decoded(database.chat(chat_id), Chat)), Chat())

    def _decoded(self, rows: list[tuple[str, str | None]], kind: type[T]) -> Iterator[tuple[str, T]]:
        for key, text in rows:
            try:
                # Unlike msgspec, this takes half an emoji.
                yield key, msgspec.convert(json.loads(text or ""), kind)
            except (ValueError, msgspec.ValidationError, RecursionError):
                self.skipped["a damaged row"] += 1

    def _messages(self, database: Database, chat_id: str, chat: Chat) -> list[_Timed]:
        """A chat's own messages that have a time, in order. The span of any others is noted."""
        found = list(self._decoded(database.messages(chat_id), Message))
        timed = [_Timed(at, key, message) for key, message in found if (at := _time_of(message))]
        timed.sort(key=lambda each: (each.at, each.message.kind or 0))
        was_noted = self.state.timeless.pop(chat_id, None)
        lacks_prompts = any(message.kind == _USER and not _time_of(message) for _, message in found)
        lacks_all = not timed and (found or chat.first_listed or chat.first_inline)
        if (lacks_prompts or lacks_all) and (start := int(chat.created_at or 0)):
            end = timed[0].at if timed else int(chat.updated_at or start)
            if timed and start < _TIMES_BEGAN:
                end = min(end, _TIMES_BEGAN)  # an old chat that was taken up again
            self.state.timeless[chat_id] = min(start, end) // MINUTE, clamped(end // MINUTE) + 1
        if len(found) > len(timed) and not was_noted:
            self.skipped["messages that have no times"] += len(found) - len(timed)
        # A copy of a chat has its original's messages, with their old times.
        return [each for each in timed if each.at >= (chat.created_at or 0) - MINUTE]

    def _shorten_timeless(self) -> None:
        """Keep the oldest as one span, since a year's chats would be written with every checkpoint."""
        by_end = sorted(self.state.timeless.items(), key=lambda item: item[1][1])
        if oldest := [span for _, span in by_end[:-_MOST_TIMELESS]]:
            latest = dict(by_end[-_MOST_TIMELESS:])
            oldest += [latest[""]] if "" in latest else []
            self.state.timeless = latest | {"": (min(oldest)[0], max(end for _, end in oldest))}

    def _take_chat(self, thread: Thread, chat: Chat, messages: list[_Timed]) -> None:
        tally = Tally(thread)
        self.tallies.append(tally)
        turns: list[list[_Timed]] = []
        for timed in messages:
            if timed.message.kind == _USER or not turns:
                turns.append([])
            turns[-1].append(timed)
        for turn in turns:
            self._take_turn(tally, turn)
            self._count_tokens(tally, turn, chat)

    def _take_turn(self, tally: Tally, turn: list[_Timed]) -> None:
        has_person = not tally.thread.subagent
        # Each is a time, and whether the user's answer to a question came then.
        steps = []
        for at, _, message in turn:
            if message.kind == _USER:
                tally.prompt(at, by_person=has_person and not message.is_simulated)
            elif message.kind == _ASSISTANT:
                steps.append((at, False))
                if message.completed_at and at < message.completed_at < at + DAY:
                    steps.append((int(message.completed_at), message.tool == _ASKING_TOOL))
            else:
                self.count_unknown(f"type-{message.kind}")
        for instant, is_reply in sorted(steps):
            if is_reply:
                tally.reply(instant, by_person=has_person)
            else:
                tally.answer(instant)

    def _count_tokens(self, tally: Tally, turn: list[_Timed], chat: Chat) -> None:
        """A turn counts as one request, under the id that its hook has too. No tokens means unknown ones."""
        if all(each.message.kind != _ASSISTANT for each in turn):
            return
        messages = [each.message for each in turn]
        given = min(sum(message.input_tokens or 0 for message in messages), 10**9)
        output = min(sum(message.output_tokens or 0 for message in messages), 10**9)
        model = next((message.model for message in messages if message.model), chat.model)
        request_id = _cleaned(next((each.request_id for each in messages if each.request_id), turn[0].key))
        if given or output:
            tally.meter.count(request_id, turn[0].at, model, (given, 0, 0, 0, output))
        else:
            tally.meter.count_unknown(request_id, turn[0].at, model)


def _cleaned(text: str) -> str:
    """Without half an emoji, which can't be encoded."""
    return text.encode(errors="replace").decode()


def _time_of(message: Message) -> int:
    """It is 0 if the message has none."""
    if not isinstance(message.created_at, str):
        return int(message.created_at or message.started_at or 0)
    try:
        return max(parse_instant(message.created_at), 0)
    except ValueError:
        return int(message.started_at or 0)
