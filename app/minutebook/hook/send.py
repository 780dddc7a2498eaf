"""`minutebook hook AGENT`. Its output could reach the model and its exit code could block the agent.

Start-up is most of its cost. Importing `http.client` or the full settings would double that.
"""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from typing import Any, NoReturn
from urllib.parse import quote, urlsplit

from minutebook.common import systems
from minutebook.config import machine, paths
from minutebook.hook import failures, trail_files

_TIMEOUT = 0.9
_DEFAULT_URL = "http://127.0.0.1:4180"
_EDITORS_FOLDERS = ("/workspaceStorage/", "/globalStorage/", "/.cursor/projects/")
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
        payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
        if self._agent == "claude" and _is_from_an_editor(payload):
            self.problem = None
            return
        event = essentials(payload)

        self.problem = f"Can't read the settings in {paths.config_file()}."
        settings = _settings()
        event.setdefault("sent_at", self._sent_at)
        event["machine"] = settings.get("machine") or machine.name()
        event["person"] = settings.get("person", "me")

        # First, since the trail is what a server that is down will go by.
        trail_problem = _leave_trail(self._agent, event)

        self.problem = "Can't tell whether this project is shared."
        if not _may_send(event, settings):
            self.problem = trail_problem
            return

        url = settings.get("url", _DEFAULT_URL)
        self.problem = f"No answer from {url}."
        status, answer = _post(url, f"/hooks/{quote(self._agent, safe='')}", settings.get("token"), event)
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
        attempt.join(_TIMEOUT)
        if problem := attempt.problem:
            failures.record(agent, problem)
    finally:
        os._exit(0)


def essentials(payload: dict[str, Any]) -> dict[str, Any]:
    """All that leaves the hook. Prompt and tool text stay behind."""
    event: dict[str, Any] = {name: value for name in _SENT if isinstance(value := payload.get(name), str)}
    # Copilot's notifications are spelt in another way than its other events.
    match payload:
        case {"sessionId": str(session_id), "timestamp": int(instant)}:
            event |= {"session_id": session_id, "sent_at": instant}
    if "prompt" in payload:
        event["prompt_is_empty"] = not payload["prompt"]
    match payload.get("details"):
        case {"type": str(kind)}:
            event["confirmation_type"] = kind
    tasks = payload.get("background_tasks")
    if isinstance(tasks, list) and any(map(_is_running_subagent, tasks)):
        event["has_background_subagent"] = True
    return event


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


def _leave_trail(agent: str, event: dict[str, Any]) -> str | None:
    """Add the event to its trail. Gives the problem, if there is one."""
    try:
        trail_files.leave(agent, event)
    except OSError as error:
        return f"Can't leave a trail in {trail_files.folder()}: {error.strerror}."
    return None


def _may_send(event: dict[str, Any], settings: dict[str, Any]) -> bool:
    if not settings.keys() & {"shared_projects", "token"}:
        return True
    from minutebook.config.sharing import Sharing

    sharing = Sharing.of(settings.get("shared_projects"), settings.get("token"))
    if sharing is None:
        return True
    from minutebook.hook.shared_folders import is_shared

    # That path names the folder where the session began, which may be another.
    if event.get("transcript_path"):
        del event["transcript_path"]
    return is_shared(event.get("cwd", ""), sharing)


def _settings() -> dict[str, Any]:
    file = paths.config_file()
    in_file: dict[str, Any] = {}
    if file.exists():
        import tomllib

        in_file = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    settings: dict[str, Any] = {}
    for name in ("url", "token", "machine", "person"):
        in_environment = os.environ.get(f"MINUTEBOOK_{name.upper()}", "").strip()
        if value := in_environment or in_file.get(name):
            settings[name] = str(value)
    if text := os.environ.get("MINUTEBOOK_SHARED_PROJECTS", "").strip():
        in_file["shared_projects"] = json.loads(text) if text.startswith("[") else text.split(",")
    if "shared_projects" in in_file:
        globs = in_file["shared_projects"]
        # Of any other kind it is a mistake, and must share nothing.
        settings["shared_projects"] = [glob.strip() for glob in globs] if isinstance(globs, list) else []
    return settings


def _post(url: str, path: str, token: str | None, event: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    parts = urlsplit(url)
    host = parts.hostname or ""
    secure = parts.scheme == "https"
    body = json.dumps(event).encode()
    # With HTTP/1.0 the answer is never chunked, and ends with the connection.
    head = [f"POST {parts.path.rstrip('/')}{path} HTTP/1.0", f"Host: {parts.netloc}"]
    head += ["Content-Type: application/json", f"Content-Length: {len(body)}"]
    if token:
        head.append(f"Authorization: Bearer {''.join(token.split())}")
    connection = socket.create_connection((host, parts.port or (443 if secure else 80)))
    if secure:
        import ssl

        connection = ssl.create_default_context().wrap_socket(connection, server_hostname=host)
    connection.sendall("\r\n".join([*head, "", ""]).encode() + body)
    top, _, content = connection.makefile("rb").read(2**16).partition(b"\r\n\r\n")
    status = int(top.split()[1])
    answer = json.loads(content) if content.startswith(b"{") else {}
    return status, answer


def _start_backfill() -> None:
    # It holds none of the agent's pipes, and outlives its terminal. -P keeps the agent's folder off the path.
    command = [sys.executable, "-P", "-m", "minutebook.hook.backfill"]
    silent = subprocess.DEVNULL
    subprocess.Popen(command, stdin=silent, stdout=silent, stderr=silent, **systems.detached())
