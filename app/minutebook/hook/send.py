"""`minutebook hook AGENT`. Its output could reach the model and its exit code could block the agent.

Start-up is most of its cost. Importing the typed client or the checked settings would triple that.
"""

import http.client
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn
from urllib.parse import quote, urlsplit

from minutebook.common import systems
from minutebook.config import paths, sources
from minutebook.hook import trail_files

if TYPE_CHECKING:
    from minutebook.config.sharing import Sharing

TIMEOUT = 0.9
_EDITORS_FOLDERS = ("/workspaceStorage/", "/globalStorage/", "/.cursor/projects/")
_COUNTS = ("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")
_SENT = (
    "session_id",
    "hook_event_name",
    "cwd",
    "transcript_path",
    "timestamp",
    "prompt_id",
    "turn_id",
    "agent_id",
    "tool_name",
    "notification_type",
)


class _Attempt(threading.Thread):
    """Sends the event in a thread, since no socket timeout covers a slow lookup or an open stdin."""

    def __init__(self, agent: str) -> None:
        super().__init__(daemon=True)
        self._agent = agent
        self._sent_at = time.time_ns() // 10**6
        # What to record if the present step fails, or the time is up. None once all is done.
        self.problem: str | None = "Nothing complete came on stdin."

    def run(self) -> None:
        try:
            self._send()
        except Exception as error:
            cause = getattr(error, "strerror", None) or type(error).__name__
            self.problem = f"{self.problem} ({cause})"

    def _send(self) -> None:
        payload = read_input()
        if self._agent == "claude" and _is_from_an_editor(payload):
            self.problem = None
            return
        event = essentials(payload)

        self.problem = f"Can't read the settings in {paths.config_file()}."
        settings = sources.in_file() | sources.in_environment()
        event.setdefault("sent_at", self._sent_at)
        event["machine"] = str(settings.get("machine") or sources.machine_name())
        event["person"] = str(settings.get("person") or "me")

        # First, since the trail is what a server that is down will go by.
        trail_problem = _leave_trail(self._agent, event, payload)

        self.problem = "Can't tell whether this project is shared."
        if not _may_send(event, settings):
            self.problem = trail_problem
            return

        url = settings.get("url") or sources.DEFAULT_URL
        self.problem = f"No answer from {url}."
        status, answer = Server(settings).ask(f"/hooks/{quote(self._agent, safe='')}", event)
        if status != 200:
            self.problem = f"{url} answered {status}. {answer.get('error', '')}"
            return

        self.problem = "Can't start a sync."
        if answer.get("sync"):
            _start_backfill()
        self.problem = trail_problem


def run(agent: str) -> NoReturn:
    try:
        attempt = _Attempt(agent)
        attempt.start()
        attempt.join(TIMEOUT)
        if problem := attempt.problem:
            trail_files.record_failure(agent, problem)
    finally:
        os._exit(0)


def read_input() -> Any:
    return json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))


def essentials(payload: dict[str, Any]) -> dict[str, Any]:
    """All that leaves the hook. Prompt and tool text stay behind."""
    event: dict[str, Any] = {name: value for name in _SENT if isinstance(value := payload.get(name), str)}
    # Copilot's notifications are spelt in another way than its other events.
    match payload:
        case {"sessionId": str(session_id), "timestamp": int(instant)}:
            event |= {"session_id": session_id, "sent_at": instant}
    if "conversation_id" in payload:
        event |= _in_common_terms(payload)
    if "prompt" in payload:
        event["prompt_is_empty"] = not payload["prompt"]
    match payload.get("details"):
        case {"type": str(kind)}:
            event["confirmation_type"] = kind
    tasks = payload.get("background_tasks")
    if isinstance(tasks, list) and any(map(_is_running_subagent, tasks)):
        event["has_background_subagent"] = True
    return event


def _in_common_terms(payload: dict[str, Any]) -> dict[str, str]:
    """What Cursor says under other names than the other agents do."""
    found = {
        "session_id": payload["conversation_id"],
        "turn_id": payload.get("generation_id"),
        "notification_type": payload.get("status"),
    }
    match payload.get("workspace_roots"):
        case [str(root), *_]:
            # On Windows, it looks like `/d:/folder`.
            found["cwd"] = root[1:].replace("/", "\\") if root[:1] + root[2:3] == "/:" else root
    return {name: value for name, value in found.items() if isinstance(value, str)}


def _is_from_an_editor(payload: dict[str, Any]) -> bool:
    """VS Code and Cursor run Claude Code's hooks too. Its own events have no time, and name a transcript."""
    is_vs_code = "timestamp" in payload and not payload.get("transcript_path")
    path = str(payload.get("transcript_path")).replace("\\", "/")
    # The server would tell by this too, but doesn't get the path where only some projects are shared.
    is_in_an_editors_folder = any(name in path for name in _EDITORS_FOLDERS)
    return is_vs_code or is_in_an_editors_folder or "cursor_version" in payload


def _is_running_subagent(task: object) -> bool:
    """Whether a background task is a subagent at work. A shell command may be a server that runs all day."""
    if not isinstance(task, dict) or task.get("status") != "running":
        return False
    # Qwen Code lists only subagents, and gives them no `type`.
    return task.get("type") == "subagent" or "agent_type" in task


def _leave_trail(agent: str, event: dict[str, Any], payload: dict[str, Any]) -> str | None:
    """Add the event to its trail, and keep any tokens for sync. Gives the problem, if there is one."""
    try:
        trail_files.leave(agent, event)
        counts = {name: count for name in _COUNTS if isinstance(count := payload.get(name), int)}
        if counts and agent == "cursor" and event.get("hook_event_name") == "stop":
            turn = {name: event.get(name) for name in ("session_id", "turn_id", "sent_at")}
            trail_files.append(paths.cursor_tokens_file(), {**turn, "model": payload.get("model"), **counts})
    except OSError as error:
        return f"Can't leave a trail in {trail_files.folder()}: {error.strerror}."
    return None


def sharing_in(settings: dict[str, Any]) -> "Sharing | None":
    """The projects that may go to the server, or None if all may."""
    if not settings.keys() & {"shared_projects", "token"}:
        return None
    from minutebook.config.sharing import Sharing

    globs = settings.get("shared_projects")
    # Of any other kind it is a mistake, and must share nothing.
    return Sharing.of(globs if isinstance(globs, list | None) else [], str(settings.get("token", "")))


def _may_send(event: dict[str, Any], settings: dict[str, Any]) -> bool:
    sharing = sharing_in(settings)
    if sharing is None:
        return True
    # That path names the folder where the session began, which may be another.
    if event.get("transcript_path"):
        del event["transcript_path"]
    return is_shared(event.get("cwd", ""), sharing)


class Server:
    """The server that the settings name, over one connection."""

    def __init__(self, settings: dict[str, Any]) -> None:
        parts = urlsplit(str(settings.get("url") or sources.DEFAULT_URL))
        kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
        self._connection = kind(parts.hostname or "", parts.port)
        self._prefix = parts.path.rstrip("/")
        bearer = {"Authorization": f"Bearer {settings['token']}"} if settings.get("token") else {}
        self._headers = {"Content-Type": "application/json", **bearer}

    def ask(self, path: str, body: object = None) -> tuple[int, dict[str, Any]]:
        """The status and the answer of a GET, or with a body, of a POST."""
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        self._connection.request(method, self._prefix + path, content, self._headers)
        response = self._connection.getresponse()
        answer = response.read(2**22)
        return response.status, json.loads(answer) if answer.startswith(b"{") else {}


def _start_backfill() -> None:
    # It holds none of the agent's pipes, and outlives its terminal. -P keeps the agent's folder off the path.
    command = [sys.executable, "-P", "-m", "minutebook.hook.backfill"]
    silent = subprocess.DEVNULL
    subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, **systems.detached())


_TRUSTED_SECONDS = 600


def is_shared(folder: str, sharing: "Sharing") -> bool:
    """Whether a folder is in a shared project. That is kept, since reading git's settings is slow."""
    if not (folder and sharing.globs):
        return False
    import hashlib

    verdicts = paths.state_folder() / "shared-folders"
    file = verdicts / hashlib.sha256(ascii((folder, sharing.globs)).encode()).hexdigest()
    with suppress(OSError):
        if 0 <= time.time() - file.stat().st_mtime < _TRUSTED_SECONDS:
            return file.read_bytes() == b"yes"

    from minutebook.sync.projects import Sites

    site = Sites().of(folder)
    verdict = sharing.covers(site.project, site.root)
    with suppress(OSError):
        verdicts.mkdir(mode=0o700, exist_ok=True)
        file.write_bytes(b"yes" if verdict else b"no")
    return verdict
