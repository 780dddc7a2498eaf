"""Claude Code's transcripts. `docs/reference/agents.md` lists the rules."""

from contextlib import suppress
from pathlib import Path

from minutebook.agents.base.lines import LineReader, text_of
from minutebook.agents.base.reader import Role
from minutebook.agents.base.state import Thread
from minutebook.agents.claude import records
from minutebook.agents.claude.records import (
    ASKING_TOOLS,
    SYNTHETIC,
    ContentBlock,
    Details,
    Message,
    Record,
    decode_details,
    decode_record,
    first_text,
    is_step,
    queued_text,
)
from minutebook.common.clock import SECOND
from minutebook.common.values import TitleRank
from minutebook.messages import Checkpoint
from minutebook.protocol import Outcome

# Older releases write summaries of other sessions into a transcript. One is the file's own if the record that
# it names as its leaf is there too, before it or after. Few files have any, so they get a second pass.


class SummaryReader(LineReader[Thread]):
    state_type = Thread

    def begin(self) -> None:
        self._uuids: set[str | None] = set()
        self._summaries: list[tuple[str | None, str]] = []

    def take(self, line: bytes) -> None:
        record = decode_details(line)
        if record.uuid:
            self._uuids.add(record.uuid)
        elif record.summary:
            self._summaries.append((record.leaf_uuid, record.summary))

    def own(self) -> list[str]:
        return [text for leaf, text in self._summaries if leaf is None or leaf in self._uuids]

    def foreign(self) -> list[tuple[str, str]]:
        """The summaries that may be other files', each with its leaf, which may still be written."""
        return [(leaf, text) for leaf, text in self._summaries if leaf and leaf not in self._uuids]


_NOTIFICATIONS = ("<task-notification>", "<teammate-message")
_SCHEDULED_PROMPT = "<scheduled-task"
_INTERRUPT = "[Request interrupted by user"
# How older releases mark a refusal.
_REFUSAL = "The user doesn't want to"
# A prompt this soon after a schedule has fired is the schedule's.
_FIRED_PROMPT_WITHIN = 2 * SECOND
_MAX_AWAITED_LEAVES = 20
_MAX_REUSED_IDS = 20
_NO_MESSAGE = Message()
_COMMON_AND_IDLE = frozenset({"attachment", "progress"})


class ClaudeThread(Thread):
    # Set for a subagent that only warms the cache up.
    skipping: bool = False
    fired_at: int | None = None
    # The calls of this turn that wait for the user, and when those that were approved began.
    asking_calls: list[str] = []
    call_starts: dict[str, int] = {}
    # The id and the time of the message that ended the last turn. Each of its blocks is a record.
    last_answer: tuple[str, int] | None = None
    # The records that would make one of this file's summaries its own.
    awaited_leaves: list[str] = []
    # The latest answer's message id, its request's id, and the time of its first record.
    last_request: tuple[str, str | int | None, int] | None = None
    # The message ids that a proxy has given to several answers.
    reused_ids: list[str] = []


class ClaudeReader(LineReader[ClaudeThread]):
    state_type = ClaudeThread
    READS = frozenset({"user", "assistant", "custom-title", "ai-title", "summary"})
    IGNORES = frozenset(
        {"system", "attachment", "progress", "mode", "permission-mode", "queue-operation", "last-prompt"}
        | {"file-history-snapshot", "atis-latch", "tools-used", "cost-state", "call-started", "declined-call"}
        | {"agent-name", "api-request", "api-request-blob", "api-request-route", "api-request-shape"}
        | {"bridge-session", "file-history-delta", "fork-context-ref", "frame-link", "pr-link", "tag"}
        | {"agent-color", "agent-setting", "attribution-snapshot", "content-replacement", "worktree-state"}
        | {"marble-origami-commit", "marble-origami-snapshot", "speculation-accept", "task-summary"}
        | {"isolation-latch", "relocated", "started", "result"}
    )

    def __init__(self, path: Path, role: Role) -> None:
        super().__init__(path, role)
        self._has_new_reuse = False
        self._must_check_summaries = False
        # The times of the steps that aren't tallied yet, and the answers among them, by their place.
        self._steps: list[str] = []
        self._answers: list[tuple[int, Record]] = []
        self._is_in_stride = False
        self._entrypoint: str | None = None

    def begin(self) -> None:
        super().begin()
        if not self.state.subagent:
            self.state.session_id = self.path.stem.partition(".orphaned-")[0]
        if self.role is Role.SUPERSEDED:
            self.state.thread_id = self.path.stem

    def read(self, checkpoint: Checkpoint | None) -> None:
        super().read(checkpoint)
        self._tally_steps()
        if not self._has_new_reuse:
            return
        # The first answer with such an id was counted under it alone, so count them all afresh.
        self.state = ClaudeThread(reused_ids=self.state.reused_ids)
        self.offset = 0
        self.is_from_start = True
        self.tallies.clear()
        self.skipped.clear()
        self._is_in_stride = False
        super().read(None)
        for message_id in self.state.reused_ids:
            self.tally.meter.withdraw(message_id)

    def take(self, line: bytes) -> None:
        """Take in one record.

        Most are steps, of which only the time matters, and those are tallied in runs.
        """
        record = decode_record(line)
        thread = self.state
        if (
            self._is_in_stride
            and record.cwd == thread.cwd
            and record.git_branch == thread.branch
            and record.entrypoint == self._entrypoint
        ):
            if is_step(record, thread.turn_id):
                if record.type == "assistant":
                    self._answers.append((len(self._steps), record))
                self._steps.append(record.timestamp or "")
                return
            if record.type in _COMMON_AND_IDLE:
                return
        self._tally_steps()
        self._take_record(record, line)
        self._entrypoint = record.entrypoint
        self._is_in_stride = not self._awaits_something()

    def _tally_steps(self) -> None:
        if not self._steps:
            return
        instants = self.instants(self._steps)
        self.tally.answers(filter(None, instants))
        for index, record in self._answers:
            if instant := instants[index]:
                self._count_tokens(record, instant)
        self._steps = []
        self._answers = []

    def _count_tokens(self, record: Record, instant: int) -> None:
        message = record.message or _NO_MESSAGE
        if found := self.usage(message.usage, records.USAGE):
            # Without an id, a fork's copy is still known by its time.
            message_id = str(message.id or f"claude {instant} {len(message.usage)}")
            # A proxy may give no request id either. The size of a finished answer's prompt then stands in.
            request = record.request_id or (found.prompt_size() if message.stop_reason else None)
            request_id = self._request_id(message_id, request, instant)
            records.count_tokens(self.tally.meter, request_id, instant, message.model, found)

    def _request_id(self, message_id: str, request: str | int | None, instant: int) -> str:
        """What all records and copies of one answer share: its message's id, unless a proxy reuses that."""
        thread = self.state
        last_id, last_request, began_at = thread.last_request or ("", None, 0)
        if message_id != last_id:
            began_at, last_request = instant, None
        elif request and type(request) is type(last_request) and request != last_request:
            began_at = instant
            if message_id not in thread.reused_ids and len(thread.reused_ids) < _MAX_REUSED_IDS:
                thread.reused_ids.append(message_id)
                self._has_new_reuse = True
        thread.last_request = message_id, request or last_request, began_at
        return f"{message_id} {began_at}" if message_id in thread.reused_ids else message_id

    def _awaits_something(self) -> bool:
        """Whether even a step could change more than the tally."""
        thread = self.state
        ends = self.tally.turn_ends
        return bool(
            thread.first_work_at is None
            or thread.awaited_leaves
            or thread.last_answer
            or thread.asking_calls
            or thread.call_starts
            or (thread.turn_id and ends and ends[-1].turn_id == thread.turn_id)
        )

    def _take_record(self, record: Record, line: bytes) -> None:
        thread = self.state
        if thread.first_work_at is None:
            self._identify(decode_details(line))
        if thread.awaited_leaves and any(leaf.encode() in line for leaf in thread.awaited_leaves):
            self._must_check_summaries = True
        if record.cwd != thread.cwd or record.git_branch != thread.branch:
            thread.move_to(record.cwd, record.git_branch)
        if record.entrypoint:
            thread.scripted = record.entrypoint == "sdk-cli"
        if thread.skipping:
            # A warm-up is no work, but it is paid for.
            if record.message and record.message.usage and (instant := self.instant(record.timestamp)):
                self._count_tokens(record, instant)
            return
        if record.type == "assistant":
            self._take_answer(record, record.message or _NO_MESSAGE)
        elif record.type == "user":
            self._take_user_record(record, record.message or _NO_MESSAGE, line)
        else:
            self._take_other(record, line)

    def _identify(self, details: Details) -> None:
        thread = self.state
        if thread.subagent and not thread.session_id:
            thread.session_id = details.session_id
        # This ends up as the first work record's.
        thread.lineage = details.uuid

    def _take_answer(self, record: Record, message: Message) -> None:
        thread = self.state
        instant = self.instant(record.timestamp)
        if instant is None:
            return
        if message.model == SYNTHETIC:
            if record.is_api_error_message or message.stop_reason == "end_turn":
                self._end_turn(record, instant, "error" if record.is_api_error_message else "completed")
            return
        self._count_tokens(record, instant)
        if thread.last_answer:
            message_id, answered_at = thread.last_answer
            if message_id == str(message.id):
                thread.silent_since = answered_at
            thread.last_answer = None
        self.tally.answer(instant)
        if isinstance(message.content, list):
            for block in message.content:
                if isinstance(block, ContentBlock) and block.name in ASKING_TOOLS:
                    thread.asking_calls.append(text_of(block.id))
        if record.is_api_error_message:
            self._end_turn(record, instant, "error")
        elif message.stop_reason == "end_turn":
            self._end_turn(record, instant, "completed")
            thread.last_answer = (str(message.id), instant) if message.id else None

    def _take_user_record(self, record: Record, message: Message, line: bytes) -> None:
        if record.prompt_id:
            ends = self.tally.turn_ends
            if ends and record.prompt_id == ends[-1].turn_id:
                # A fork's copied history carries the id of its first prompt, which hasn't ended.
                ends.pop()
            self.state.turn_id = record.prompt_id
        if record.is_meta or record.is_compact_summary:
            return
        if isinstance(message.content, list):
            for block in message.content:
                if isinstance(block, ContentBlock) and block.type == "tool_result":
                    self._take_result(record, block, line)
                    return
        self._take_text(record, first_text(message.content), decode_details(line))

    def _take_result(self, record: Record, result: ContentBlock, line: bytes) -> None:
        thread = self.state
        instant = self.instant(record.timestamp)
        if instant is None:
            return
        call_id = text_of(result.tool_use_id) if thread.asking_calls or thread.call_starts else ""
        if denial := record.tool_denial_kind and text_of(record.tool_denial_kind):
            # A rule can refuse a call too.
            by_person = denial.startswith("user") or decode_details(line).tool_denial_by_person
            self.tally.reply(instant, by_person=bool(by_person))
        elif call_id in thread.asking_calls:
            thread.asking_calls.remove(call_id)
            self.tally.reply(instant)
        elif result.is_error and text_of(result.content).startswith(_REFUSAL):
            self.tally.reply(instant)
        else:
            self.tally.answer(instant, began_at=thread.call_starts.pop(call_id, None))

    def _take_text(self, record: Record, text: str, details: Details) -> None:
        """A user record that is no tool's result."""
        thread = self.state
        in_subagent = thread.subagent or bool(record.is_sidechain)
        if text == "Warmup" and thread.subagent and thread.first_work_at is None:
            thread.skipping = True
            return
        if text.startswith("<local-command-"):
            self.tally.drop_command()
            return
        instant = self.instant(record.timestamp)
        if instant is None:
            return
        by_person = not in_subagent and details.is_from_person() and not self._is_automatic(text, instant)
        if text.startswith("<command-name>"):
            if by_person:
                self.tally.command(instant)
        elif text.startswith(_INTERRUPT):
            self.tally.reply(instant, by_person=not in_subagent)
            self._end_turn(record, instant, "cancelled")
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            self.tally.answer(instant)
        else:
            if text.startswith(_SCHEDULED_PROMPT):
                self.tally.schedule(instant)
            self.tally.prompt(instant, by_person)
            thread.last_answer = None
            if not record.is_sidechain:
                thread.asking_calls = []
                thread.call_starts = {}

    def _is_automatic(self, text: str, instant: int) -> bool:
        fired_at = self.state.fired_at
        has_just_fired = fired_at is not None and 0 <= instant - fired_at <= _FIRED_PROMPT_WITHIN
        return has_just_fired or text.startswith((*_NOTIFICATIONS, _SCHEDULED_PROMPT))

    def _take_other(self, record: Record, line: bytes) -> None:
        if record.type == "system":
            self._take_system_record(record, decode_details(line))
        elif record.type == "queue-operation":
            self._take_queue_operation(record, line)
        elif record.type == "call-started":
            call_id = text_of(decode_details(line).tool_use_id)
            if instant := self.instant(record.timestamp):
                self.state.call_starts[call_id] = instant
        elif record.type == "custom-title":
            details = decode_details(line)
            self._take_title(details.custom_title, TitleRank.NAMED_IN_AGENT, details.session_id)
        elif record.type == "ai-title":
            details = decode_details(line)
            self._take_title(details.ai_title, TitleRank.GENERATED, details.session_id)
        elif record.type == "summary":
            self._must_check_summaries = True
        else:
            self.pass_over(record.type)

    def _take_system_record(self, record: Record, details: Details) -> None:
        if details.subtype == "local_command":
            self.tally.drop_command()
        elif details.subtype == "scheduled_task_fire" and (instant := self.instant(record.timestamp)):
            self.state.fired_at = instant
            self.tally.schedule(instant)

    def _take_queue_operation(self, record: Record, line: bytes) -> None:
        # Between turns, the prompt itself follows at once, and only that says who sent it.
        is_during_turn = self.state.silent_since is not None and self.state.first_work_at is not None
        if self.state.subagent or not is_during_turn or decode_details(line).operation != "enqueue":
            return
        text = queued_text(line)
        instant = self.instant(record.timestamp)
        if instant is not None and not self._is_automatic(text, instant):
            self.tally.interject(instant)

    def _take_title(self, text: str | None, rank: TitleRank, session_id: str | None) -> None:
        if session_id in (None, self.state.session_id):
            self.state.offer_title(text, rank)
        else:
            self.tally.dismiss_title(text, rank)

    def _end_turn(self, record: Record, instant: int, outcome: Outcome) -> None:
        if record.is_sidechain:
            # The session's turn goes on, but this subagent's silence is no longer the model's.
            if self.state.subagent:
                self.state.silent_since = None
            return
        self.tally.end_turn(instant, outcome)

    def finish(self) -> None:
        self._tally_steps()
        thread = self.state
        parts = self.path.parts
        if thread.first_work_at is None:
            thread.lineage = None
        elif not thread.session_id and "subagents" in parts:
            thread.session_id = parts[parts.index("subagents") - 1]
        if self._must_check_summaries and not thread.subagent:
            with suppress(OSError):  # the file has gone since it was read
                self._check_summaries()

    def _check_summaries(self) -> None:
        summaries = SummaryReader(self.path, self.role)
        summaries.read(None)
        for text in summaries.own():
            self.state.offer_title(text, TitleRank.SUMMARY)
        foreign = summaries.foreign()[-_MAX_AWAITED_LEAVES:]
        self.state.awaited_leaves = [leaf for leaf, _ in foreign]
        for _, text in foreign:
            self.tally.dismiss_title(text, TitleRank.SUMMARY)
