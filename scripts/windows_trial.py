"""A user's way from transcripts to a closed statement. `scripts/check-windows` runs it on Windows Python."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import httpx

COMMAND = [sys.executable, "-P", "-m", "minutebook"]
YESTERDAY = datetime.now(UTC).replace(hour=10, minute=0) - timedelta(1)
DAY = "--from", f"{YESTERDAY:%Y-%m-%d}", "--to", f"{YESTERDAY:%Y-%m-%d}"


def run(*arguments: str) -> str:
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


def check(is_right: object, what: str) -> None:
    print("ok    " if is_right else "FAILED", what, flush=True)
    if not is_right:
        raise SystemExit(1)


def eventually(look: Callable[[], Any]) -> Any:
    for _ in range(240):
        with suppress(httpx.TransportError):
            if found := look():
                return found
        time.sleep(0.25)
    return None


def write_transcript(home: Path, folder: Path) -> None:
    file = home / ".claude/projects/work/s1.jsonl"
    file.parent.mkdir(parents=True)
    times = [(YESTERDAY + timedelta(minutes=minute)).isoformat() for minute in range(30)]
    records = (
        {"type": "user", "timestamp": at, "cwd": str(folder), "message": {"content": "x"}} for at in times
    )
    file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")


@contextmanager
def server(port: int) -> Iterator[httpx.Client]:
    with subprocess.Popen([*COMMAND, "serve", "--port", str(port)]) as process:
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30) as client:
                check(eventually(lambda: not client.get("/health").json()["syncing"]), "the server starts")
                yield client
        finally:
            process.terminate()


def try_the_commands(home: Path) -> None:
    folder = home / "Work" / "Müller 東京" / "api"
    folder.mkdir(parents=True)
    write_transcript(home, folder)
    check(json.loads(run("sync", "--json"))["recorded"] == 30, "sync reads 30 minutes")
    check(
        all("東京" in run(*words) for words in (["report", *DAY], ["sessions"])),
        "report and sessions go into a pipe",
    )
    check("✓" in run("doctor"), "so does doctor")
    check("cd -LiteralPath" in run("session", "s1"), "the resume command is PowerShell's")
    glob = f"{home.as_posix()}/work/*"
    client = json.loads(
        run("client", "set", "Acme", "--project", glob, "--rate", "120", "--currency", "EUR", "--json")
    )
    check(client["projects"] == [glob], "a client's glob stays a glob")


def try_the_page(client: httpx.Client) -> None:
    check("<script" in client.get("/").text, "the dashboard is served")
    check(
        client.get("/static/main.js").headers["content-type"].startswith("text/javascript"),
        "so are its scripts",
    )


def try_a_hook(home: Path, client: httpx.Client) -> None:
    """OpenCode's, since it runs in cmd.exe. Wine has no PowerShell."""
    run("hooks", "install", "opencode", "claude")
    plugin = (home / ".config/opencode/plugins/minutebook.js").read_text(encoding="utf-8")
    command = json.loads(plugin.partition("const COMMAND = ")[2].partition(";")[0])
    event = json.dumps({"session_id": "live", "hook_event_name": "permission.asked", "cwd": str(home)})

    def is_waiting() -> bool:
        # A hook gives up after a second, which a first start under Wine may take.
        subprocess.run(command, shell=True, input=event.encode(), check=True)
        return [
            row["state"] for row in client.get("/workspaces/-/sessions?live=true").json()["sessions"]
        ] == ["waiting"]

    check(eventually(is_waiting), "an installed hook shows a wait")
    agents = json.loads(run("doctor", "--json"))["agents"]
    check(
        {agent["agent"] for agent in agents if agent["hooks_wired"]} == {"claude", "opencode"},
        "doctor sees both",
    )
    run("hooks", "uninstall")
    check(not (home / ".claude/settings.json").exists(), "uninstalling leaves nothing")


def try_a_closing(home: Path) -> None:
    closed = json.loads(run("statement", "close", "--client", "Acme", *DAY, "--strict", "--json"))
    check(closed["totals"]["billed_minutes"] == 30, "a statement is closed beside the server")
    check("60.00" in run("statement", "show", "1", "--format", "html"), "its copy has the amount")
    check(json.loads(run("backup", str(home / "backup.db"), "--json"))["minutes"] == 30, "a backup is made")


def main() -> None:
    check(sys.platform == "win32", "this is Windows Python")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Path(folder).resolve()
        os.environ |= dict.fromkeys(
            ["USERPROFILE", "WIN_PD_OVERRIDE_APPDATA", "WIN_PD_OVERRIDE_LOCAL_APPDATA"], str(home)
        )
        os.environ |= {"MINUTEBOOK_TIMEZONE": "UTC", "MINUTEBOOK_URL": f"http://127.0.0.1:{port}"}
        try_the_commands(home)
        with server(port) as client:
            try_the_page(client)
            try_a_hook(home, client)
            try_a_closing(home)


if __name__ == "__main__":
    main()
