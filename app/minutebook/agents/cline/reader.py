"""Cline. It rewrites a session's messages whole, and keeps the folder and the state in a second file."""

from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from minutebook.agents.base.lines import LineReader
from minutebook.agents.base.places import project_name
from minutebook.agents.base.reader import UnreadableFile
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import Count, conditions_of, within_input
from minutebook.common.clock import milliseconds
from minutebook.messages import Checkpoint

_ASKING_TOOLS = frozenset({"ask_question", "ask_followup_question"})


class _Git(Struct):
    url: str | None = None
    branch: str | None = None


class _Copy(Struct, rename="camel"):
    forked_at: str | None = None
    imported_at: str | None = None


class _Origin(Struct):
    mode: str | None = None


class _About(Struct, rename="camel"):
    git: _Git | None = None
    fork: _Copy | None = None
    imported_from: _Copy | None = None
    session_history_origin: _Origin | None = None


class _Manifest(Struct):
    """Its `title` isn't read, since that is the first prompt's own text."""

    cwd: str | None = None
    status: str | None = None
    source: str | None = None
    interactive: bool | None = None
    model: str | None = None
    provider: str | None = None
    metadata: _About | None = None


class _Block(Struct):
    type: str | None = None
    name: str | None = None


class _Marks(Struct, rename="camel"):
    # It is 0 for what Cline itself writes in the user's role.
    user_run_span: int | None = None
    display_role: str | None = None


class _Model(Struct):
    id: str | None = None
    provider: str | None = None


class _Message(Struct, rename="camel"):
    id: str | None = None
    role: str | None = None
    ts: int | None = None
    content: list[_Block] | str | None = None
    metadata: _Marks | None = None
    model_info: _Model | None = None
    metrics: Raw = Raw()

    def blocks(self, kind: str) -> list[_Block]:
        return (
            [block for block in self.content if block.type == kind] if isinstance(self.content, list) else []
        )


class _Document(Struct):
    messages: list[Raw] | None = None


class _Metrics(Struct, rename="camel"):
    input_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    output_tokens: Count = 0


class ClineReader(LineReader[Thread]):
    state_type = Thread

    # A fork or an import opens with messages that keep their times.
    _copied_until = 0
    _is_scheduled = False
    # For an answer that doesn't name its own.
    _model: _Model | None = None

    def read(self, checkpoint: Checkpoint | None) -> None:
        folder = self.path.parent
        manifest, changed_at = _read_manifest(folder / f"{folder.name}.json")
        self._describe(manifest)
        self.read_document()
        if not self.state.subagent:
            self._follow_status(manifest.status, changed_at)

    def still_has(self, checkpoint: Checkpoint) -> bool:
        """It may have lost messages to a compaction or a rewind, which took time all the same."""
        return False

    def _describe(self, manifest: _Manifest) -> None:
        thread = self.state
        about = manifest.metadata or _About()
        git = about.git or _Git()
        thread.session_id = self.path.parent.name
        thread.move_to(manifest.cwd, git.branch)
        thread.recorded_project = project_name(git.url)
        self._model = _Model(manifest.model, manifest.provider)
        thread.in_terminal = manifest.source == "cli"
        thread.scripted = manifest.interactive is False
        self._is_scheduled = about.session_history_origin == _Origin("automation")
        if copy := about.fork or about.imported_from:
            self._copied_until = self.instant(copy.forked_at or copy.imported_at) or 0

    def take(self, line: bytes) -> None:
        for raw in self.expected(msgspec.json.decode(line, type=_Document).messages):
            message = self.decoded(raw, _Message, "message")
            if message is None:
                continue
            if message.ts is None:
                self.skipped["no readable time"] += 1
            elif message.ts >= self._copied_until:
                self._take_message(message, message.ts)

    def _take_message(self, message: _Message, instant: int) -> None:
        tally = self.tally
        marks = message.metadata or _Marks()
        if marks.display_role:
            if marks.display_role == "error":
                tally.end_turn(instant, "error")
        elif message.role == "assistant":
            self._take_answer(message, instant)
        elif message.role != "user":
            self.count_unknown(message.role)
        elif any(block.name in _ASKING_TOOLS for block in message.blocks("tool_result")):
            tally.reply(instant, by_person=not self.state.subagent)
            tally.show_life(instant)
        elif message.blocks("tool_result") or marks.user_run_span == 0:
            tally.answer(instant)
            tally.show_life(instant)
        else:
            if self._is_scheduled:
                tally.schedule(instant)
            tally.prompt(instant, by_person=not (self.state.subagent or self._is_scheduled))
            self.state.turn_span = instant, instant

    def _take_answer(self, message: _Message, instant: int) -> None:
        tally = self.tally
        tally.answer(instant)
        if message.blocks("tool_use"):
            tally.show_life(instant)
        else:
            tally.end_turn(instant, "completed")
        if used := self.usage(message.metrics, _METRICS):
            model = message.model_info or self._model or _Model()
            tokens = within_input(
                used.input_tokens, used.cache_read_tokens, used.cache_write_tokens, used.output_tokens
            )
            # An id has only eight characters.
            tally.meter.count(
                f"{message.id} {instant}", instant, model.id, tokens, conditions_of(provider=model.provider)
            )

    def _follow_status(self, status: str | None, changed_at: int) -> None:
        """Only the status tells of Esc, and of a prompt that has no answer yet."""
        tally = self.tally
        last_end = tally.turn_ends[-1] if tally.turn_ends else None
        if status == "running":
            if last_end is None or last_end.at < changed_at:
                tally.show_life(changed_at)
        elif self.state.turn_span:
            tally.end_turn(max(changed_at, self.state.turn_span[1] + 1), "cancelled")
        elif status == "idle" and last_end:
            tally.turn_ends[-1] = last_end._replace(at=max(last_end.at, changed_at))


_METRICS = msgspec.json.Decoder[_Metrics | None](_Metrics | None)


def _read_manifest(path: Path) -> tuple[_Manifest, int]:
    """A session's manifest, and when it was last changed."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        return msgspec.json.decode(text, type=_Manifest), milliseconds(path.stat().st_mtime_ns)
    except FileNotFoundError:
        return _Manifest(), 0
    except (msgspec.DecodeError, RecursionError) as error:
        raise UnreadableFile(f"{path.name} beside it can't be read ({error})") from None
