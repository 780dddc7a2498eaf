"""`minutebook hook AGENT`. Its output could reach the model and its exit code could block the agent.

Start-up is most of its cost. Importing `http.client` or the full settings would double that.
"""

import json
import os
import socket
import sys
import threading
import time
from typing import Any, NoReturn
from urllib.parse import quote, urlsplit

from minutebook import paths
from minutebook.hook import failures

_PATIENCE = 0.9
_DEFAULT_URL = "http://127.0.0.1:4180"
_SENT = (
    *("session_id", "hook_event_name", "cwd", "transcript_path", "timestamp"),
    *("prompt_id", "turn_id", "agent_id", "tool_name", "notification_type"),
)


def run(agent: str) -> NoReturn:
    sent_at = time.time_ns() // 10**6
    # What stands here when the time is up is recorded.
    problem = ["Nothing complete came on stdin."]

    def attempt() -> None:
        try:
            event = essentials(json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace")))
            problem[0] = f"Can't read the settings in {paths.config_file()}."
            settings = _settings()
            url = settings.get("url", _DEFAULT_URL)
            problem[0] = f"No answer from {url}."
            event |= {"sent_at": sent_at, "machine": settings.get("machine", socket.gethostname())}
            event["person"] = settings.get("person", "me")
            status, answer = _post(url, f"/hooks/{quote(agent, safe='')}", settings.get("token"), event)
            if status != 200:
                problem[0] = f"{url} answered {status}. {answer.get('error', '')}"
                return
            problem[0] = "Can't start a sync."
            if answer.get("sync"):
                _start_backfill()
            problem.clear()
        except Exception as error:
            problem[0] += f" ({getattr(error, 'strerror', None) or type(error).__name__})"

    try:
        # A thread, since no socket timeout covers a slow name lookup or a stdin that never closes.
        worker = threading.Thread(target=attempt, daemon=True)
        worker.start()
        worker.join(_PATIENCE)
        for each in problem:
            failures.record(agent, each)
    finally:
        os._exit(0)


def essentials(payload: dict[str, Any]) -> dict[str, Any]:
    """All that leaves the hook. Prompt and tool text stay behind."""
    event: dict[str, Any] = {name: value for name in _SENT if isinstance(value := payload.get(name), str)}
    if "prompt" in payload:
        event["prompt_is_empty"] = not payload["prompt"]
    return event


def _settings() -> dict[str, str]:
    found: dict[str, Any] = {}
    if (file := paths.config_file()).exists():
        import tomllib

        found = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    return {
        name: str(value)
        for name in ("url", "token", "machine", "person")
        if (value := os.environ.get(f"MINUTEBOOK_{name.upper()}", "").strip() or found.get(name))
    }


def _post(url: str, path: str, token: str | None, event: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    parts, body = urlsplit(url), json.dumps(event).encode()
    secure, host = parts.scheme == "https", parts.hostname or ""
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
    return int(top.split()[1]), json.loads(content) if content.startswith(b"{") else {}


def _start_backfill() -> None:
    # It holds none of the agent's pipes, and outlives its terminal. -P keeps the agent's folder off the path.
    silent = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    command = [sys.executable, "-P", "-m", "minutebook.hook.backfill"]
    os.posix_spawn(sys.executable, command, os.environ, file_actions=silent, setpgroup=0)
