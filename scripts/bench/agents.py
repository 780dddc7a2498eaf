"""What Minutebook costs beside running agents: the hook, the watcher, and an idle server."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from minutebook.common.clock import MINUTE, format_instant, system_clock
from scripts.bench.tools import LIVE_STATE, Connection, Folder, in_turns, timed
from scripts.harness import MINUTEBOOK, Sandbox, Server

_EVENT = json.dumps({"session_id": "s1", "cwd": "/work", "hook_event_name": "PostToolUse"}).encode()


_STAND_IN = """
import subprocess, sys
subprocess.run(sys.argv[2:], input=sys.argv[1].encode())
print(flush=True)
input()
"""


class _Failing(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(500)
        self.end_headers()


def all_kinds(_: Folder) -> None:
    _with_live_agents()
    with Sandbox() as box:
        for number in range(10_000):
            _append(box, number, minutes_ago=1000 + number)
        with box.serve() as server:
            print(f"Idle with 10,000 transcripts: {idle_share(server):.2%} of a core")
            slowest = max(timed(_until_in_history, box, server.url, number) for number in range(20))
            print(f"An appended line in history: {slowest:.2f} s at worst")
            hook, python = in_turns(
                41, partial(_hook, box, server.url), partial(timed, box.run, sys.executable, "-c", "pass")
            )
            print(f"The hook: {hook * 1000:.0f} ms, {hook / python:.1f} times `python -c pass`")
            line, hook = in_turns(41, partial(_status_line, box), partial(_hook, box, server.url))
            print(f"The status line: {line * 1000:.0f} ms, {line / hook:.2f} times the hook")
        with (
            socket.create_server(("127.0.0.1", 0)) as hung,
            HTTPServer(("127.0.0.1", 0), _Failing) as failing,
        ):
            threading.Thread(target=failing.serve_forever).start()
            urls = {"down": server.url, "hung": f"http://127.0.0.1:{hung.getsockname()[1]}"}
            for state, url in (urls | {"failing": f"http://127.0.0.1:{failing.server_port}"}).items():
                print(f"  with the server {state}: {max(_hook(box, url) for _ in range(5)):.2f} s at worst")
            failing.shutdown()


def _with_live_agents() -> None:
    with Sandbox() as box, box.serve() as server:
        box.environment["MINUTEBOOK_URL"] = server.url
        agents = [_start_agent(box, number) for number in range(32)]
        assert _live_count(server.url) == 32
        print(f"Idle with 32 live sessions: {idle_share(server):.2%} of a core")
        slowest = max(timed(_until_gone, agent, server.url) for agent in agents)
        print(f"A killed agent is gone: {slowest:.2f} s at worst")


def _start_agent(box: Sandbox, number: int) -> subprocess.Popen[bytes]:
    """A process under an agent's name, which runs that agent's real hook and then waits."""
    name = ("claude", "codex", "gemini", "qwen")[number % 4]
    (box.home / name).write_text(_STAND_IN)
    event = {"session_id": f"s{number}", "cwd": "/work", "hook_event_name": "SessionStart"}
    command = [sys.executable, box.home / name, json.dumps(event), MINUTEBOOK, "hook", name]
    agent = subprocess.Popen(command, env=box.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    agent.stdout.readline()
    return agent


def _live_count(url: str) -> int:
    return len(Connection(url).json(LIVE_STATE)["sessions"])


def _until_gone(agent: subprocess.Popen[bytes], url: str) -> None:
    before = _live_count(url)
    agent.kill()
    while _live_count(url) == before:
        time.sleep(0.02)


def idle_share(server: Server) -> float:
    while Connection(server.url).json("/health")["syncing"]:
        time.sleep(0.2)
    time.sleep(10)
    before = _cpu_seconds(server.process.pid)
    time.sleep(60)
    return (_cpu_seconds(server.process.pid) - before) / 60


def _append(box: Sandbox, number: int, minutes_ago: int) -> None:
    path = box.home / f".claude/projects/p{number % 100}/s{number}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    at = format_instant(system_clock() - minutes_ago * MINUTE)
    with path.open("a") as file:
        print(json.dumps({"type": "user", "timestamp": at, "cwd": f"/work/{minutes_ago // 1000}"}), file=file)


def _until_in_history(box: Sandbox, url: str, number: int) -> None:
    _append(box, number, minutes_ago=0)
    while f'"s{number}"'.encode() not in Connection(url).send("/sessions/history?days=1&project=/work/0"):
        time.sleep(0.02)


def _hook(box: Sandbox, url: str) -> float:
    (config := box.home / ".config/minutebook").mkdir(parents=True, exist_ok=True)
    (config / "config.toml").write_text(f'url = "{url}"')
    return timed(partial(box.run, MINUTEBOOK, "hook", "claude", stdin=_EVENT))


def _status_line(box: Sandbox) -> float:
    window = {"used_percentage": 50, "resets_at": int(time.time()) + 3600}
    given = json.dumps({"session_id": "s1", "rate_limits": {"five_hour": window}}).encode()
    return timed(partial(box.run, MINUTEBOOK, "statusline", stdin=given))


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
