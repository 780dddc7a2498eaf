from tests.support.posting import worked
from tests.support.server import unused_url
from tests.support.transcripts import append, claude_file, user


def test_sessions_lists_the_stored_catalog(cli, recorded_home):
    append(claude_file(), user("17:00"), {"type": "ai-title", "aiTitle": "Red\x1b[31m"})
    cli("sync")
    assert len(cli("sessions", "--json").json["sessions"]) == 29
    assert len(cli("sessions", "--json", "--workspace", "/home/dev/proj", "--limit", 5).json["sessions"]) == 5
    assert cli("sessions", "--limit", 1).stdout.splitlines() == [
        "Last work         Agents  Agent   Session  Project    Title",
        "2026-12-25 17:00      1m  claude  s1       /work/api  Red\\x1b[31m",
    ]


def test_status_shows_who_waits_first(cli, api):
    worked(api, "stored", "10:00")
    assert cli("status", "--url", api.url).stdout == "No session is live.\n"
    for name in ("idle", "running", "waiting"):
        api.post("/session", json={"cwd": "/work/api", "sessionId": name})
    api.put("/session/running/prompts/p", json={"state": "running"})
    api.put("/session/waiting/waiting", json={"permission": True})
    lines = cli("status", "--url", api.url).stdout.splitlines()
    assert [line.split("  ")[0] for line in lines] == ["State", "waiting for permission", "running", "idle"]


def test_status_says_when_no_server_answers(cli):
    assert "Is `minutebook serve` running?" in cli("status", "--url", unused_url(), exits=1).stderr
