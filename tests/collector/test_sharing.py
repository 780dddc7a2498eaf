"""Only the shared projects leave a machine, and the rest isn't lost."""

import json
import os
import socket
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from mcp import Client as McpClient

from minutebook.client import AsyncClient
from minutebook.collector.sink import outlet_to
from minutebook.config import paths
from minutebook.config.loading import load_settings
from minutebook.hook.follower import Follower
from minutebook.mcp.server import create_server
from tests.support.billing import DAY
from tests.support.editors import save
from tests.support.postgresql import execute, on_both_databases
from tests.support.repositories import repository
from tests.support.stand_in import PATIENT
from tests.support.transcripts import append, assistant, claude_file, user


@pytest.fixture
def api(serve):
    return serve(token="admin")


@pytest.fixture
def wire(api):
    """A relay to the server at `url`, which keeps every byte that it is `sent`."""

    def pass_on(source, target, kept):
        with suppress(OSError):
            while data := source.recv(65536):
                kept += data
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def relay():
        with suppress(OSError):
            while True:
                near, _ = listener.accept()
                far = socket.create_connection(("127.0.0.1", urlsplit(api.url).port))
                opened.extend([near, far])
                for ends in ((near, far, relay.sent), (far, near, bytearray())):
                    threading.Thread(target=pass_on, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        opened = []
        relay.sent, relay.url = bytearray(), f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=relay, daemon=True).start()
        yield relay
    for each in opened:
        each.close()


@pytest.fixture(autouse=True)
def ana(api, wire, cli, monkeypatch, tmp_path):
    """A member's machine, with a store of its own."""
    token = api.post("/tokens", json={"person": "ana"}).json()["token"]
    own = {"url": wire.url, "token": token, "use_server": "true", "database": str(tmp_path / "own.db")}
    for name, value in own.items():
        monkeypatch.setenv(f"MINUTEBOOK_{name.upper()}", value)


@pytest.fixture
def share(monkeypatch):
    return lambda globs: monkeypatch.setenv("MINUTEBOOK_SHARED_PROJECTS", globs)


@pytest.fixture
def folders(home):
    return (
        repository(home / "acme/api", "git@example.com:acme/api.git"),
        repository(home / "secret-folder", "git@example.com:me/secret-letter.git"),
    )


def talk(name, folder, *times, title=None, branch="main", tokens=1000):
    """A prompt and an answer in each of these minutes. The file is in a folder that names the private one."""
    about = {"cwd": str(folder), "sessionId": name, "gitBranch": branch}
    path = claude_file().parents[1] / "-home-secret-folder" / f"{name}.jsonl"
    for time in times:
        used = {"id": f"{name} {time}", "model": "claude-haiku-4-5", "usage": {"input_tokens": tokens}}
        append(path, user(time, **about), assistant(time, message=used, **about))
    return append(path, {"type": "ai-title", "aiTitle": title, "sessionId": name}) if title else path


@pytest.fixture
def a_days_work(folders):
    acme, private = folders
    talk("open", acme, "08:00", "08:01", title="Fix the login")
    talk("secret-id", private, "09:00", title="Secret letter", branch="secret-branch", tokens=7777)
    talk("mixed", private, "10:00", title="Secret plan", branch="secret-branch", tokens=7777)
    talk("mixed", acme, "10:05", "10:06")
    save(acme / "a.py", "11:00")
    save(private / "secret.md", "11:30")


def minutes(projects):
    return {each["name"]: (each["minutes"], each["editor_minutes"]) for each in projects["projects"]}


def on_the_server(api):
    return minutes(api.get("/projects").json())


def hook(event, folder, session_id):
    payload = {"session_id": session_id, "cwd": str(folder), "hook_event_name": event}
    payload["transcript_path"] = f"/home/.claude/projects/-home-secret-folder/{session_id}.jsonl"
    subprocess.run([*PATIENT, "hook", "claude"], input=json.dumps(payload).encode(), check=True, timeout=20)


@on_both_databases
def test_the_rest_stays_on_the_machine_and_a_report_names_it(api, cli, share, a_days_work):
    share("acme/*")
    assert cli("sync", "--json").json["skipped_unshared"] == 5
    assert on_the_server(api) == {"acme/api": (4, 1)}
    assert minutes(cli("projects", "--no-server", "--no-sync", "--json").json) == {"me/secret-letter": (2, 1)}
    assert api.get("/reports/usage").json()["totals"]["input_tokens"] == 4000
    sessions = {each["sessionId"]: each for each in cli("sessions", "--json").json["sessions"]}
    assert (sessions["open"]["displayName"], sessions["mixed"]["displayName"]) == ("Fix the login", "")
    assert sessions["mixed"]["workspaceCwd"].endswith("api")

    assert cli("sync", "--json").json["files"] == 0
    assert "stay on this machine: 'me/secret-letter' (2m)" in cli("report").stderr
    assert "stay on this machine: 'me/secret-letter' (2m)" in cli("doctor").stdout


def test_widening_it_sends_the_past(api, cli, share, a_days_work):
    for globs in ("acme/*", "acme/*, ~/secret-folder"):
        share(globs)
        cli("sync")
    assert on_the_server(api) == {"acme/api": (4, 1), "me/secret-letter": (2, 1)}
    assert cli("report").stderr == ""


def test_a_session_that_was_private_once_sends_no_title_later(api, cli, share, folders, wire):
    acme, private = folders
    share("acme/*")
    for folder, time, title in ((acme, "08:00", None), (private, "08:10", None), (acme, "08:20", "Secret")):
        talk("s", folder, time, title=title)
        cli("sync")
    assert (on_the_server(api), b"secret" in wire.sent.lower()) == ({"acme/api": (2, 0)}, False)


def test_a_minute_that_begins_in_a_private_project_counts_for_the_shared_one_too(api, cli, share, folders):
    acme, private = folders
    share("acme/*")
    talk("s", private, "08:00")
    talk("s", acme, f"{DAY}T08:00:30Z")
    cli("sync")
    assert on_the_server(api) == {"acme/api": (1, 0)}


def test_what_a_server_has_lost_is_sent_again(api, cli, share, a_days_work, database):
    share("acme/*")
    cli("sync")
    for table in ("checkpoints", "session_activity", "activity_hours", "editor_minutes"):
        execute(database, f"DELETE FROM {table}")
    assert cli("sync", "--json").json["recorded"] == 4
    assert (on_the_server(api), cli("sync", "--json").json["files"]) == ({"acme/api": (4, 1)}, 0)


def test_the_checkpoints_of_an_earlier_sync_of_everything_are_taken_back(cli, share, a_days_work, database):
    for globs in ("*", "acme/*"):
        share(globs)
        cli("sync")
    assert "secret" not in str(execute(database, "SELECT path, state FROM checkpoints"))


def test_a_personal_token_sends_nothing_until_projects_are_chosen(api, cli, a_days_work, folders, wire):
    said = cli("sync", exits=1).stderr
    assert all(
        text in said
        for text in ("  acme/api  4m", "  me/secret-letter  2m", 'shared_projects = ["acme/api"]')
    )
    hook("UserPromptSubmit", folders[0], "open")
    assert wire.sent == b""
    assert "No work" in cli("report").stdout

    cli("setup", input="y\ny\nn\nn\nn\nn\nn\n")
    assert 'shared_projects = ["acme/api"]' in paths.config_file().read_text()
    cli("sync")
    assert on_the_server(api) == {"acme/api": (4, 1)}


def test_the_shared_token_sends_saves_only_if_that_was_set_by_hand(api, cli, a_days_work, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_TOKEN", "admin")
    cli("sync")
    assert on_the_server(api) == {"acme/api": (4, 0), "me/secret-letter": (2, 0)}
    monkeypatch.setenv("MINUTEBOOK_EDITORS", "true")
    cli("sync")
    assert on_the_server(api) == {"acme/api": (4, 1), "me/secret-letter": (2, 1)}


@pytest.mark.anyio
async def test_no_byte_that_is_sent_has_a_private_name(
    api, share, a_days_work, folders, wire, clock, monkeypatch
):
    acme, private = folders
    share("acme/*")
    append(claude_file().parents[1] / "-home-secret-folder/odd.jsonl", {"role": "user", "content": "?"})
    subprocess.run([*PATIENT, "sync", "--retention-days", "0"], capture_output=True, timeout=60)
    for folder, session_id in ((acme, "open"), (private, "secret-id"), (acme, "mixed"), (private, "mixed")):
        hook("UserPromptSubmit", folder, session_id)

    settings = load_settings()
    client = AsyncClient(settings.url, settings.token)
    async with client, outlet_to(client, settings, clock) as outlet:
        await Follower(outlet.sink, settings, clock, None).step()
    for folder, session_id in ((private, "secret-id"), (acme, "mixed")):
        monkeypatch.chdir(folder)
        async with McpClient(create_server(settings)) as agent:
            for tool in ("sos", "update"):
                assert not (
                    await agent.call_tool(tool, {"session_id": session_id, "title": "Secret"})
                ).is_error
            await agent.call_tool("eos", {"session_id": session_id})
            await agent.call_tool("history", {"session_id": session_id})
            await agent.call_tool("summary", {"project": os.getcwd()})
            await agent.call_tool("history", {"project": "me/secret-letter"})

    sent = bytes(wire.sent).lower()
    assert all(shared in sent for shared in (b"fix the login", b"/hooks/claude", b'"known_sessions":[{'))
    assert (b"secret" in sent, b",7777," in sent) == (False, False)


def test_a_title_waits_for_what_a_subagents_file_shows(api, cli, share, folders, wire, monkeypatch):
    monkeypatch.setattr("minutebook.sync.syncer._DELIVERY_FILES", 1)
    acme, private = folders
    share("acme/*")
    main = talk("s", acme, "08:00", title="Secret")
    cli("sync", "--no-server")
    append(
        main.with_suffix("") / "subagents/agent-1.jsonl",
        assistant("08:01", cwd=str(private), sessionId="s", isSidechain=True),
    )
    cli("sync")
    cli("purge", "s", "--no-server", "--yes")
    talk("s", acme, "09:00", title="Secret too")
    cli("sync")
    assert (on_the_server(api), b"secret" in wire.sent.lower()) == ({"acme/api": (2, 0)}, False)


def test_a_plain_folder_shares_its_sessions_subfolders_and_no_project_below_it(api, cli, share, home):
    (home / "real/notes/letters").mkdir(parents=True)
    (home / "link").symlink_to(home / "real")
    share("~/link/notes")
    talk("a", home / "real/notes", "08:00")
    talk("a", home / "real/notes/letters", "08:01")
    talk("b", home / "real/notes/letters", "09:00")
    cli("sync")
    assert list(on_the_server(api).values()) == [(2, 0)]
