"""Gemini CLI."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from minutebook.agents import hooks
from minutebook.agents.base import Agent, Reader, Role, State, text_of
from minutebook.values import TitleRank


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


class GeminiReader(Reader):
    READS = frozenset({"user", "gemini"})
    IGNORES = frozenset({"info", "error", "warning"})

    def __init__(self, path: Path, role: Role, state: State) -> None:
        super().__init__(path, role, state)
        if state.subagent:
            state.session_id = path.parent.name
        if state.cwd is None:
            self.move_to(_folder(path.parents[2 if state.subagent else 1]), None)

    def read(self, line: bytes) -> None:
        self._take(_decode(line))

    def _take(self, record: _Record) -> None:
        if record.session_id and self.state.thread_id is None and not self.state.subagent:
            self.state.session_id = self.state.thread_id = record.session_id
        self.entitle(record.summary, TitleRank.SUMMARY)
        if record.type == "user":
            if not _text(record).startswith("<session_context>"):
                self.work_at(record.timestamp)
        elif record.type == "gemini":
            if record.tokens and bytes(record.tokens) != b"null":
                self.work_at(record.timestamp)
        elif record.type == "info" and _text(record).startswith("Request cancelled"):
            self.end_turn(self.instant(record.timestamp), "cancelled")
        elif record.type == "error" and _text(record).startswith("[API Error"):
            self.end_turn(self.instant(record.timestamp), "error")
        elif record.type:
            self.pass_over(record.type)
        for step in (*(record.tool_calls or ()), *(record.thoughts or ())):
            if step.timestamp:
                self.work_at(step.timestamp)
        for inner in (record.changes, *(record.messages or ())):
            if inner:
                self._take(inner)

    def finish(self) -> None:
        self.state.session_id = self.state.session_id or self.path.stem[-8:]


def _text(record: _Record) -> str:
    first = next(iter(record.content), None) if isinstance(record.content, list) else record.content
    return text_of(first.text) if isinstance(first, _Part) else first or ""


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


AGENT = Agent(
    name="gemini",
    label="Gemini CLI",
    variable="GEMINI_CLI_HOME",
    under_variable=".gemini",
    default_folder=".gemini",
    places=("tmp",),
    layout={
        Role.MAIN: re.compile(r"tmp/[^/]+/chats/session-[^/]+\.jsonl?"),
        Role.SUBAGENT: re.compile(r"tmp/[^/]+/chats/[^/]+/[^/.][^/]*\.jsonl?"),
    },
    reader=GeminiReader,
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
