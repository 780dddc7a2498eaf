import asyncio
import os
import socket
import subprocess
from contextlib import ExitStack

import pytest

from minutebook.common.clock import format_instant, system_clock
from minutebook.store.db.database import open_store
from minutebook.sync import syncer
from tests.support.ledger import LedgerProbe
from tests.support.needs import not_on_windows
from tests.support.peers import fake_server, forward
from tests.support.server import COMMAND, eventually, server_process
from tests.support.transcripts import append, codex_event, codex_file, codex_meta


@pytest.fixture
def rows(settings, clock):
    async def read(database):
        async with open_store(str(database)) as store:
            return await LedgerProbe(store, settings, clock).rows()

    return lambda database: asyncio.run(read(database))


@pytest.mark.slow
def test_a_server_killed_mid_sync_ends_with_the_rows_of_a_local_sync(
    cli, recorded_home, tmp_path, rows, monkeypatch
):
    monkeypatch.setattr("minutebook.sync.reading._BATCH_FILES", 5)
    monkeypatch.setattr(syncer, "_DELIVERY_FILES", 5)
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "0")
    remote, local, calls = tmp_path / "remote.db", tmp_path / "local.db", []
    with ExitStack() as stack:
        servers = [stack.enter_context(server_process("--no-sync", "--database", remote))]

        def relay(*request):
            calls.append(request[1])
            if len(calls) == 5:
                servers.append(stack.enter_context(server_process("--no-sync", "--database", remote)))
            answer = forward(servers[-1].url, *request)
            if len(calls) == 3:
                # It has stored this delivery, but the collector never hears so.
                servers[0].process.kill()
                return None
            return answer

        url = stack.enter_context(fake_server(relay))
        assert "Trying again" in cli("sync", "--to", url).stderr
        assert cli("sync", "--to", url, "--json").json["files"] == 0
    cli("sync", "--database", local)
    assert rows(remote) == rows(local)
    assert len(rows(local)) == 46


def test_the_same_transcripts_on_two_machines_count_once(cli, api, recorded_home):
    counts = [cli("sync", "--to", api.url, "--machine", name, "--json").json for name in ("one", "two")]
    assert [(each["files"], each["recorded"]) for each in counts] == [(33, 46), (33, 0)]
    assert {row["machine"] for row in api.get("/workspaces/-/sessions?size=100").json()["sessions"]} == {
        "one"
    }


def test_a_collector_needs_the_token(cli, serve, recorded_home):
    api = serve(token="secret")
    assert "Send a token" in cli("sync", "--to", api.url, "--watch", exits=1).stderr
    assert cli("sync", "--to", api.url, "--token", "secret", "--json").json["recorded"] == 46
    assert "Expected an address" in cli("sync", "--to", "server:4180", exits=2).stderr


@pytest.mark.slow
@not_on_windows
def test_a_watching_collector_reports_live_state(api, clock):
    def running():
        return [
            (row["machine"], row["hasActivePrompt"])
            for row in api.get("/workspaces/-/sessions?live=true").json()["sessions"]
        ]

    clock.now = system_clock()
    now = format_instant(clock.now)
    append(
        codex_file(), codex_meta(time=now), codex_event(now, "task_started", turn_id="t"), codex_event(now)
    )
    command = [*COMMAND, "sync", "--to", api.url, "--watch", "--machine", "desk"]
    with subprocess.Popen(command, env=os.environ, stdout=subprocess.DEVNULL) as collector:
        try:
            eventually(lambda: running() == [("desk", True)])
            append(codex_file(), codex_event(now, "task_complete", turn_id="t"))
            eventually(lambda: running() == [("desk", False)])
        finally:
            collector.terminate()
    assert collector.returncode == 0


def test_a_restarted_server_finds_the_turn_that_is_under_way(cli, serve, clock):
    clock.now = system_clock()
    now = format_instant(clock.now)
    append(
        codex_file(), codex_meta(time=now), codex_event(now, "task_started", turn_id="t"), codex_event(now)
    )
    cli("sync")
    api = serve(syncs=True, machine=socket.gethostname())
    eventually(lambda: api.get("/session/c1/status").json().get("hasActivePrompt"))
