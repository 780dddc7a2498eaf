"""The chats in the database of Cursor's editor. One that has changed is read again whole."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from minutebook.agents.base.reader import Reader, UnreadableFile
from minutebook.agents.base.state import State, Thread
from minutebook.agents.base.tally import Count, Tally
from minutebook.agents.cursor.database import Chat, Database, Landmark, Message, folders_of
from minutebook.common.clock import DAY, MINUTE, parse_instant, system_clock
from minutebook.common.values import TitleRank, clamped
from minutebook.messages import Checkpoint

T = TypeVar("T")

_USER, _ASSISTANT = 1, 2
_ASKING_TOOL = "ask_question"
# For this long after its last message, a chat's rows may still change in place.
_SETTLING = 30 * MINUTE
# A window lists a new chat a moment late. Minutes keep their first folder, so they wait this long for it.
_FOLDER_DELAY = 2 * MINUTE
_MOST_TIMELESS = 50


class _Tokens(Struct, rename="camel"):
    input_tokens: Count = 0
    output_tokens: Count = 0


_TOKENS = msgspec.json.Decoder[_Tokens | None](_Tokens | None)


class _Timed(NamedTuple):
    at: int
    key: str
    message: Message


class CursorState(State):
    landmarks: list[Landmark] = []
    unsettled: list[str] = []


class ChatReader(Reader[CursorState]):
    state_type = CursorState

    def read(self, checkpoint: Checkpoint | None) -> None:
        self.fingerprint = str(self.path.stat().st_ino)
        if checkpoint and self.still_has(checkpoint):
            self.resume(checkpoint)
        try:
            with closing(Database(self.path)) as database:
                is_known = database.has_table("cursorDiskKV") and (
                    database.has_key("composerData:") or not database.has_key("agentKv:")
                )
                self.state.not_understood_since = None if is_known else 0
                if is_known:
                    self._read_changes(database)
        except sqlite3.Error as error:
            raise UnreadableFile(f"Not a database that can be read ({error})") from None

    def still_has(self, checkpoint: Checkpoint) -> bool:
        return checkpoint.fingerprint == self.fingerprint

    def _read_changes(self, database: Database) -> None:
        state, now = self.state, system_clock()
        # First, so that what is written meanwhile comes after them.
        landmarks = database.landmarks()
        changed = database.chats_written_since(state.landmarks) | set(state.unsettled)
        chats = {chat_id: self._chat(database, chat_id) for chat_id in sorted(changed)}
        parents = {child: chat_id for chat_id, chat in chats.items() for child in chat.subagent_ids or ()}
        parents |= {chat_id: chat.parent_id for chat_id, chat in chats.items() if chat.parent_id}
        mains = {parents.get(chat_id, chat_id) for chat_id in chats}
        folders = self._folders(
            database, {each: chats.get(each) or self._chat(database, each) for each in mains}
        )

        state.landmarks, state.unsettled = landmarks, []
        # A subagent comes after its parent.
        for chat_id in sorted(chats, key=parents.__contains__):
            chat, session_id = chats[chat_id], parents.get(chat_id, chat_id)
            messages = self._messages(database, chat_id, chat)
            if messages and abs(now - messages[-1].at) < _SETTLING:
                state.unsettled.append(chat_id)
            if messages and (session_id in folders or abs(now - messages[0].at) >= _FOLDER_DELAY):
                thread = Thread(session_id=session_id, thread_id=chat_id, subagent=chat_id in parents)
                thread.move_to(folders.get(session_id), None)
                thread.offer_title(chat.name, TitleRank.GENERATED)
                self._take_chat(thread, chat, messages)
        self._shorten_timeless()

    def _folders(self, database: Database, chats: dict[str, Chat]) -> dict[str, str]:
        began_at = min((chat.created_at or 0 for chat in chats.values()), default=0)
        since = 0 if self.is_from_start else began_at - DAY
        return folders_of(chats, database, self.path.parents[1] / "workspaceStorage", since)

    def _chat(self, database: Database, chat_id: str) -> Chat:
        return next((chat for _, chat in self._decoded(database.chat(chat_id), Chat)), Chat())

    def _decoded(self, rows: list[tuple[str, str | None]], kind: type[T]) -> Iterator[tuple[str, T]]:
        for key, text in rows:
            try:
                yield key, msgspec.json.decode(text or "", type=kind)
            except msgspec.DecodeError:
                self.skipped["a damaged row"] += 1

    def _messages(self, database: Database, chat_id: str, chat: Chat) -> list[_Timed]:
        """A chat's own messages that have a time, in order. The span of any others is noted."""
        found = list(self._decoded(database.messages(chat_id), Message))
        timed = [_Timed(at, key, message) for key, message in found if (at := _time_of(message))]
        timed.sort(key=lambda each: (each.at, each.message.kind or 0))
        lacks_prompts = sum(message.kind == _USER for _, message in found) > sum(
            each.message.kind == _USER for each in timed
        )
        was_noted = self.state.timeless.pop(chat_id, None)
        if lacks_prompts or (not timed and (found or chat.first_listed or chat.first_inline)):
            start = chat.created_at or 0
            end = timed[0].at if timed else chat.updated_at or start or system_clock()
            self.state.timeless[chat_id] = clamped(min(start, end) // MINUTE), clamped(end // MINUTE) + 1
            if found and not was_noted:
                self.skipped["a chat whose messages have no times"] += 1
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
                if message.completed_at and message.completed_at > at:
                    steps.append((message.completed_at, message.tool == _ASKING_TOOL))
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
        counts = [used for each in turn if (used := self.usage(each.message.tokens, _TOKENS))]
        given = min(sum(used.input_tokens or 0 for used in counts), 10**9)
        output = min(sum(used.output_tokens or 0 for used in counts), 10**9)
        model = next((each.message.model for each in turn if each.message.model), chat.model)
        at, key, first = turn[0]
        if given or output:
            tally.meter.count(first.request_id or key, at, model, (given, 0, 0, 0, output))
        else:
            tally.meter.count_unknown(first.request_id or key, at, model)


def _time_of(message: Message) -> int | None:
    if isinstance(message.created_at, str):
        try:
            return parse_instant(message.created_at)
        except ValueError:
            return message.started_at
    return message.created_at or message.started_at
