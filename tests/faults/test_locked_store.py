import sqlite3
from contextlib import closing

from tests.support.posting import SYNC
from tests.support.server import connect, eventually
from tests.support.transcripts import append, claude_file, user


def test_a_sync_that_keeps_failing_shows_in_health_and_doctor_until_it_works(serve, cli, sqlite_path):
    append(claude_file(), user("10:00"))
    api = serve(syncs=True, timeout=0.1, token="write")

    def health(client=api):
        return client.get("/health").json()

    eventually(lambda: not health()["syncing"])
    with closing(sqlite3.connect(sqlite_path)) as other, connect(api.url) as stranger:
        other.execute("BEGIN IMMEDIATE")
        append(claude_file(), user("10:05"))
        assert "is locked" in eventually(lambda: health()["sync_error"])
        assert health(stranger)["sync_error"] == "The server's log has the cause."
        assert health(stranger)["sync_failing_since"] == "2026-12-25T18:00:00.000Z"
        lines = cli("doctor", "--url", api.url, "--token", "write").stdout.splitlines()
        assert [line.split()[:2] for line in lines if "is locked" in line] == [
            ["!", "Store"],
            ["!", "Server"],
        ]
        # Live state in the same delivery still arrives.
        signal = {"session_id": "s2", "agent": "codex", "kind": "start", "at": 1, "cwd": "/work"}
        delivery = {"machine": "far", "person": "me", "signals": [signal], "completes_sync": True}
        assert api.post(SYNC, json=delivery).status_code == 503
        assert api.get("/session/s2/status").json()["hasActivePrompt"]
    eventually(lambda: health()["sync_error"] is None)
    assert api.get("/reports/totals").json()["totals"]["active_minutes"] == 2
