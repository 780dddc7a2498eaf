"""Gemini CLI."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from minutebook.agents.base import hooks
from minutebook.agents.base.agent import Agent, FileKind, folder_in
from minutebook.agents.base.lines import MAX_LINE, TOO_LONG, LineReader, is_given, text_of
from minutebook.agents.base.reader import Role, UnreadableFile
from minutebook.agents.base.state import Thread
from minutebook.common.values import TitleRank
from minutebook.messages.delivery import Checkpoint

_SHORT_ID_LENGTH = 8


class _Part(Struct, gc=False):
    text: Raw = Raw()


class _Timed(Struct, gc=False):
    timestamp: str | None = None


class _Record(_Timed, rename="camel", gc=False):
    """A header, a message, a `$set`, or the whole of an older `.json` file."""

    type: str | None = None
    content: str | _Part | list[_Part | str] | None = None
    tokens: Raw = Raw()
    tool_calls: list[_Timed] | None = None
    thoughts: list[_Timed] | None = None
    session_id: str | None = None
    summary: str | None = None
    messages: "list[_Record] | None" = None
    changes: "_Record | None" = field(default=None, name="$set")


class _Registry(Struct):
    projects: dict[str, str] = {}


_decode = msgspec.json.Decoder(_Record).decode


class GeminiReader(LineReader[Thread]):
    state_type = Thread
    READS = frozenset({"user", "gemini"})
    IGNORES = frozenset({"info", "error", "warning"})

    def begin(self) -> None:
        super().begin()
        thread = self.state
        chats = self.path.parent
        if thread.subagent:
            thread.session_id = self.path.parent.name
            chats = chats.parent
        if thread.cwd is None:
            thread.move_to(_folder(chats.parent), None)

    def take(self, line: bytes) -> None:
        self._take_record(_decode(line))

    def _take_record(self, record: _Record) -> None:
        thread = self.state
        if record.session_id and thread.thread_id is None and not thread.subagent:
            thread.session_id = thread.thread_id = record.session_id
        thread.offer_title(record.summary, TitleRank.SUMMARY)
        self._take_message(record)
        for step in (*(record.tool_calls or ()), *(record.thoughts or ())):
            if step.timestamp:
                self.work_at(step.timestamp)
        for inner in (record.changes, *(record.messages or ())):
            if inner:
                self._take_record(inner)

    def _take_message(self, record: _Record) -> None:
        if record.type == "user":
            if not _text(record).startswith("<session_context>"):
                self.work_at(record.timestamp)
        elif record.type == "gemini":
            if is_given(record.tokens):
                self.work_at(record.timestamp)
        elif record.type == "info" and _text(record).startswith("Request cancelled"):
            self.end_turn_at(record.timestamp, "cancelled")
        elif record.type == "error" and _text(record).startswith("[API Error"):
            self.end_turn_at(record.timestamp, "error")
        elif record.type:
            self.pass_over(record.type)

    def finish(self) -> None:
        # Without a header, the end of the file's name is all that is known of the id.
        self.state.session_id = self.state.session_id or self.path.stem[-_SHORT_ID_LENGTH:]


class DocumentReader(GeminiReader):
    """Older releases rewrite one JSON document."""

    def read(self, checkpoint: Checkpoint | None) -> None:
        self.begin()
        if self.path.stat().st_size > MAX_LINE:
            raise UnreadableFile(f"A JSON document {TOO_LONG}")
        if not self.try_to_take(self.path.read_bytes()):
            raise UnreadableFile("Not a UTF-8 JSON transcript")


def _text(record: _Record) -> str:
    first = record.content
    if isinstance(first, list):
        return _part_text(first[0]) if first else ""
    return _part_text(first or "")


def _part_text(part: _Part | str) -> str:
    return text_of(part.text) if isinstance(part, _Part) else part


def _folder(project: Path) -> str:
    """The folder that `tmp/<slug>` stands for. Older releases named it by a hash instead of a slug."""
    with suppress(OSError, UnicodeError):
        if root := (project / ".project_root").read_text(encoding="utf-8-sig").strip():
            return root
    with suppress(OSError, UnicodeError, msgspec.DecodeError):
        registry = (project.parents[1] / "projects.json").read_text(encoding="utf-8-sig")
        for folder, slug in msgspec.json.decode(registry, type=_Registry).projects.items():
            if project.name in (slug, hashlib.sha256(folder.encode()).hexdigest()):
                return folder
    return project.name


def _roots() -> list[Path]:
    return [(folder_in("GEMINI_CLI_HOME") or Path.home()) / ".gemini"]


_MAIN_FILE = r"tmp/[^/]+/chats/session-[^/]+"
_SUBAGENT_FILE = r"tmp/[^/]+/chats/[^/]+/[^/.][^/]*"

AGENT = Agent(
    name="gemini",
    label="Gemini CLI",
    roots=_roots,
    folders=("tmp",),
    kinds=(
        FileKind(Role.MAIN, re.compile(_MAIN_FILE + r"\.jsonl"), GeminiReader),
        FileKind(Role.MAIN, re.compile(_MAIN_FILE + r"\.json"), DocumentReader),
        FileKind(Role.SUBAGENT, re.compile(_SUBAGENT_FILE + r"\.jsonl"), GeminiReader),
        FileKind(Role.SUBAGENT, re.compile(_SUBAGENT_FILE + r"\.json"), DocumentReader),
    ),
    short_id_length=_SHORT_ID_LENGTH,
    hooks=hooks.Hooks(
        "settings.json",
        {
            "SessionStart": hooks.OPEN,
            "BeforeAgent": hooks.START,
            "Notification/ToolPermission": hooks.WAIT,
            "AfterTool": hooks.TOOL,
            "AfterAgent": hooks.DONE,
            "SessionEnd": hooks.CLOSE,
        },
        timeout=5000,  # in milliseconds, unlike the other agents
        approval="Gemini CLI runs them only in folders that you trust.",
    ),
)
