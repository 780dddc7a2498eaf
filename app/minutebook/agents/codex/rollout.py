"""Codex's rollouts. `docs/reference/agents.md` lists the rules."""

import re
import sys
from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from minutebook.agents.base.lines import LineReader, Stream, is_given, text_of
from minutebook.agents.base.places import project_name
from minutebook.agents.base.reader import Role, UnreadableFile
from minutebook.agents.base.state import Thread, TurnEnd
from minutebook.agents.base.tally import conditions_of
from minutebook.agents.codex import FOLDERS, INDEX
from minutebook.agents.codex.records import (
    FIGURES,
    RATE_LIMITS,
    TOKEN_INFO,
    Git,
    Item,
    Payload,
    RolloutRecord,
    SessionMeta,
    decode_meta,
    decode_rollout_record,
)
from minutebook.common.clock import SECOND, parse_instant
from minutebook.common.values import TitleRank, storable
from minutebook.messages import Checkpoint, Title
from minutebook.protocol import Outcome


class _IndexLine(Struct):
    id: str
    thread_name: str | None = None


class IndexReader(LineReader[Thread]):
    """Reads `session_index.jsonl`, which names the sessions. The last name for each one counts."""

    state_type = Thread

    def take(self, line: bytes) -> None:
        named = msgspec.json.decode(line, type=_IndexLine)
        if named.thread_name:
            self.titles[named.id] = Title(storable(named.thread_name), TitleRank.GENERATED)


def title_in_index(root: Path, session_id: str) -> Title | None:
    index = root / INDEX
    try:
        return _titles(index, index.stat().st_mtime_ns).get(session_id)
    except OSError:
        return None  # reported when the index is read in its own right


@lru_cache(maxsize=1)
def _titles(index: Path, _mtime_ns: int) -> dict[str, Title]:
    reader = IndexReader(index, Role.EXTRAS)
    reader.read(None)
    return reader.titles


if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_ID_IN_NAME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=\.jsonl)")
# A UUID of version 7 opens with the time at which it was made.
_TIMED_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_TURN_ENDS = frozenset({"task_complete", "turn_aborted"})
_WORK_EVENTS = _TURN_ENDS | {"user_message", "agent_message", "agent_reasoning", "item_completed"}
_HEARTBEAT = "<heartbeat>"
_NOTIFICATIONS = ("<subagent_notification>", "<task-notification>")
_ASKING_TOOL = "request_user_input"
# The whole output of a call that was refused is a short sentence with one of these.
_REFUSAL = re.compile(r"(rejected|aborted) by user")
_MAX_REFUSAL_BYTES = 200


class CodexThread(Thread):
    # Set during a turn that was imported from another agent.
    skipping: bool = False
    # Records before this time are replayed history. So are those below this ordinal, in a copied turn.
    replay_before: int = 0
    replay_below: int = 0
    # A fork opens with its original's turns, stamped with the time of the copy.
    is_fork: bool = False
    # None until the first turn.
    in_copied_turn: bool | None = None
    # Codex itself wrote its prompts.
    is_spawned: bool = False
    is_old_format: bool = False
    asking_calls: list[str] = []
    # What a `token_count` is read by, beside `origin_id`: the model, and the total so far.
    model: str | None = None
    token_total: tuple[int, int, int] = (0, 0, 0)
    provider: str | None = None
    service_tier: str | None = None
    # Once set, every request has a `token_usage_record`, which comes before its `token_count`.
    has_usage_records: bool = False


class RolloutReader(LineReader[CodexThread]):
    state_type = CodexThread
    READS = frozenset({"session_meta", "turn_context", "event_msg", "response_item", "token_usage_record"})
    IGNORES = frozenset(
        {"world_state", "compacted", "inter_agent_communication_metadata"}
        | {"event_msg/thread_settings_applied", "event_msg/task_started"}
        | {"response_item/message", "response_item/additional_tools", "response_item/agent_message"}
        | {"response_item/ghost_snapshot", "response_item/compaction", "response_item/context_compaction"}
        | {"event_msg/context_compacted", "event_msg/entered_review_mode", "event_msg/exited_review_mode"}
        | {"event_msg/thread_name_updated", "event_msg/thread_rolled_back", "event_msg/thread_goal_updated"}
        | {"event_msg/agent_reasoning_raw_content", "event_msg/undo_completed", "event_msg/error"}
        | {"event_msg/view_image_tool_call", "event_msg/guardian_assessment", "event_msg/sub_agent_activity"}
        | {"event_msg/dynamic_tool_call_request", "event_msg/dynamic_tool_call_response"}
    )

    _had_work = False

    def begin(self) -> None:
        super().begin()
        self._had_work = self.state.first_work_at is not None

    def take(self, line: bytes) -> None:
        record = decode_rollout_record(line)
        if record.payload is None:
            self._take_bare(record)
        elif record.type == "session_meta":
            self._take_meta(decode_meta(line))
        elif record.type in self.READS:
            self._take_event(record, record.payload)
        else:
            self.pass_over(record.type)

    def _take_bare(self, record: RolloutRecord) -> None:
        if record.type is None and record.id and self.state.thread_id is None:
            self.state.is_old_format = True
        if self.state.is_old_format:
            self.skipped["an old format of Codex, whose records have no times"] += 1
        else:
            self.pass_over(record.type)

    def _take_meta(self, meta: SessionMeta) -> None:
        thread = self.state
        git = meta.git or Git()
        if thread.thread_id is None:
            self._identify(meta)
            thread.recorded_project = project_name(git.repository_url)
        elif meta.id != thread.thread_id:
            thread.is_fork = True
            thread.origin_id = meta.forked_from_id or meta.id
            return
        # A resume writes it again, with the branch of that moment.
        thread.move_to(meta.cwd, git.branch)
        thread.provider = text_of(meta.model_provider) or thread.provider

    def _identify(self, meta: SessionMeta) -> None:
        thread = self.state
        parent = meta.parent()
        thread.replay_before = parse_instant(meta.timestamp) if meta.timestamp else 0
        thread.replay_below = meta.subagent_history_start_ordinal or 0
        thread.thread_id = meta.id
        thread.origin_id = meta.forked_from_id or meta.id
        thread.session_id = parent or meta.id
        thread.subagent = parent is not None
        thread.is_spawned = meta.is_spawned()
        thread.is_fork = meta.forked_from_id is not None
        thread.set_scripted(meta.source == "exec", thread.replay_before)

    def _take_event(self, record: RolloutRecord, payload: Payload) -> None:
        thread = self.state
        kind = payload.type or ""
        instant = self.instant(record.timestamp)
        if instant is None:
            return
        is_below_bound = record.ordinal is not None and record.ordinal < thread.replay_below
        if record.type == "turn_context":
            thread.model = text_of(payload.model) or thread.model
            thread.service_tier = text_of(payload.service_tier) or thread.service_tier
        elif payload.thread_settings:
            thread.service_tier = text_of(payload.thread_settings.service_tier)
        if record.type == "token_usage_record" or kind == "token_count":
            is_copy = instant < thread.replay_before or self._is_history(record, is_below_bound)
            self._take_tokens(payload, instant, is_copy)
            if not is_copy and instant >= 0 and (limits := self.usage(payload.rate_limits, RATE_LIMITS)):
                self.limits |= {reading.window_minutes: reading for reading in limits.readings(instant)}
            return
        if instant < thread.replay_before:
            return
        if kind == "task_started":
            thread.in_copied_turn = self._is_copied(payload, is_below_bound)
        is_work = _is_work(record.type, kind, payload.role)
        if self._is_history(record, is_below_bound):
            if is_work:
                self.tally.dismiss(instant)
            return

        is_imported = (payload.turn_id or "").startswith("external-import")
        if record.type == "turn_context":
            thread.move_to(payload.cwd, None)
        elif kind == "task_started":
            self._start_turn(payload, instant, is_imported)
        elif not is_work:
            # The beginning and the end of a tool repeat what its call and its output tell.
            if not kind.endswith(("_begin", "_end")):
                self.pass_over(f"{record.type}/{kind}")
        elif not (thread.skipping or is_imported):
            self._take_work(kind, payload, instant)
            self._follow_turn(kind, payload, instant)
        if kind in _TURN_ENDS:
            thread.skipping = False

    def _take_tokens(self, payload: Payload, instant: int, is_copy: bool) -> None:
        thread = self.state
        meter = self.tally.meter
        tier = text_of(payload.service_tier) or thread.service_tier
        conditions = conditions_of(provider=thread.provider, service_tier=tier)
        if figures := self.usage(payload.usage, FIGURES):
            thread.has_usage_records = True
            request_id = text_of(payload.response_id) or f"{thread.origin_id} {instant}"
            if not is_copy:
                meter.count(
                    request_id, instant, text_of(payload.model) or thread.model, figures.tokens(), conditions
                )
        elif info := self.usage(payload.info, TOKEN_INFO):
            before = thread.token_total
            total = info.total_token_usage.values() if info.total_token_usage else None
            thread.token_total = total or before
            if total != before and not (is_copy or thread.has_usage_records):
                # A copy that wasn't noticed has another time, but the same running total.
                request_id = f"{thread.origin_id or self.path.name} {total or instant}"
                meter.count(request_id, instant, thread.model, info.tokens(before), conditions)

    def _is_copied(self, start: Payload, is_below_bound: bool) -> bool:
        """Whether a turn began before this thread did."""
        thread = self.state
        if not (thread.is_fork or is_below_bound):
            return False
        # A thread's id is made a moment before its first record.
        created_at = _time_in_id(thread.thread_id) or thread.replay_before
        if started_at := _time_in_id(start.turn_id):
            return started_at < created_at
        seconds = bytes(start.started_at)
        if seconds.isdigit():
            return int(seconds) < created_at // SECOND
        # `codex migrate-rollouts` puts the bound at the file's end, so it alone proves nothing.
        return thread.is_fork and is_below_bound

    def _is_history(self, record: RolloutRecord, is_below_bound: bool) -> bool:
        thread = self.state
        if thread.in_copied_turn is None:
            return is_below_bound
        is_past_bound = thread.replay_below and record.ordinal is not None and not is_below_bound
        return thread.in_copied_turn and not is_past_bound

    def _start_turn(self, payload: Payload, instant: int, is_imported: bool) -> None:
        thread = self.state
        thread.skipping = is_imported
        thread.turn_id = payload.turn_id
        thread.turn_span = None if is_imported else (instant, instant)
        thread.asking_calls = []
        if payload.turn_attribution and payload.turn_attribution.turn_trigger in ("user", "exec"):
            thread.set_scripted(payload.turn_attribution.turn_trigger == "exec", instant)
        if not is_imported:
            self.tally.begin_turn(instant)

    def _take_work(self, kind: str, payload: Payload, instant: int) -> None:
        thread = self.state
        if kind == "user_message":
            self._take_prompt(text_of(payload.message), instant)
        elif kind == "item_completed" and payload.item:
            self._take_item(payload, payload.item, instant)
        elif kind == "turn_aborted":
            was_interrupted = text_of(payload.reason) in ("", "interrupted")
            self.tally.reply(instant, by_person=was_interrupted and self._has_person())
        elif kind == "task_complete":
            self.tally.work(instant)
        elif kind.endswith("_call_output") and self._waited_for_user(payload):
            self.tally.reply(instant, by_person=self._has_person())
        else:
            self.tally.answer(instant)
            if kind.endswith("_call") and text_of(payload.name) == _ASKING_TOOL:
                thread.asking_calls.append(text_of(payload.call_id))

    def _take_prompt(self, text: str, instant: int) -> None:
        text = text.lstrip()
        if text.startswith(_HEARTBEAT):
            self.tally.schedule(instant)
        self.tally.prompt(
            instant, by_person=self._has_person() and not text.startswith((_HEARTBEAT, *_NOTIFICATIONS))
        )

    def _take_item(self, payload: Payload, item: Item, instant: int) -> None:
        thread = self.state
        if item.type == "UserMessage":
            self._take_prompt(item.text(), instant)
        elif (
            payload.turn_id and thread.turn_id and (payload.turn_id != thread.turn_id or not thread.turn_span)
        ):
            self.tally.work(instant)  # a command that outlived its turn
        elif text_of(item.status) == "declined":
            self.tally.reply(instant)
        elif item.type == "CommandExecution":
            self._take_command(payload, item, instant)
        else:
            self.tally.answer(instant)

    def _take_command(self, payload: Payload, item: Item, instant: int) -> None:
        milliseconds = item.milliseconds()
        began_at = None
        if milliseconds is not None:
            # Its own `started_at_ms` includes the wait for approval.
            began_at = (payload.completed_at_ms or instant) - milliseconds
        if text_of(item.source) == "user_shell":
            self.tally.act(began_at or instant)
        self.tally.answer(instant, began_at)

    def _waited_for_user(self, payload: Payload) -> bool:
        if self.state.asking_calls and text_of(payload.call_id) in self.state.asking_calls:
            return True
        return len(payload.output) < _MAX_REFUSAL_BYTES and bool(_REFUSAL.search(text_of(payload.output)))

    def _has_person(self) -> bool:
        return not (self.state.subagent or self.state.is_spawned)

    def _follow_turn(self, kind: str, payload: Payload, instant: int) -> None:
        thread = self.state
        if kind not in _TURN_ENDS:
            if thread.turn_span:
                self.tally.show_life(instant)
        elif payload.turn_id and payload.turn_id != thread.turn_id:
            self.tally.turn_ends.append(TurnEnd(instant, _outcome(kind, payload), payload.turn_id, None))
        else:
            self.tally.end_turn(instant, _outcome(kind, payload))

    def finish(self) -> None:
        thread = self.state
        if thread.first_work_at is None:
            return
        if not thread.session_id and (in_name := _ID_IN_NAME.search(self.path.name)):
            thread.session_id = in_name[0]
        if not self._had_work:
            # The index may have named this session before it had any work, and so before it was stored.
            root = next(folder.parent for folder in self.path.parents if folder.name in FOLDERS)
            thread.title = title_in_index(root, thread.session_id or "")


class CompressedRolloutReader(RolloutReader):
    """Reads a rollout that Codex compressed when idle. Such a file doesn't grow, so it is read whole."""

    def open(self) -> Stream:
        return zstd.open(self.path)

    def read(self, checkpoint: Checkpoint | None) -> None:
        self.begin()
        try:
            with self.open() as stream:
                self.take_lines(stream, 0)
        except (zstd.ZstdError, EOFError) as error:
            raise UnreadableFile(f"Not a whole Zstandard file ({error})") from None


def _is_work(record_type: str | None, kind: str, role: str | None) -> bool:
    if record_type == "event_msg":
        return kind in _WORK_EVENTS
    if kind == "message":
        return role == "assistant"
    return kind == "reasoning" or kind.endswith(("_call", "_call_output"))


def _outcome(kind: str, payload: Payload) -> Outcome:
    if kind == "turn_aborted":
        return "cancelled"
    return "error" if is_given(payload.error) else "completed"


def _time_in_id(text: str | None) -> int | None:
    match = _TIMED_ID.fullmatch(text or "")
    return int(match[1] + match[2], 16) if match else None
