"""What looks like a transcript, and isn't read, becomes a check."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.billing import sheet
from tests.support.clock import stamp
from tests.support.transcripts import append, claude_file, user, written_at

TALK = [{"kind": role, "ts": stamp("2026-12-10T10:00Z")} for role in ("user_said", "assistant_said")]


def doubted_days(api):
    return [(each["from"], each["to"]) for each in sheet(api)["checks"] if each["code"] == "unread_files"]


@pytest.mark.parametrize("name", ["s1", "s1/threads/t1"], ids=["a new format", "a new place"])
@pytest.mark.parametrize("is_a_collector", [False, True])
def test_a_conversation_that_no_reader_understands_stays_a_check_until_it_goes(
    api, cli, name, is_a_collector
):
    where = ["--to", api.url] if is_a_collector else []
    file = written_at(append(claude_file(name), *TALK), "2026-12-12T10:00Z")
    assert f"{file}: This release doesn't read its format" in cli("sync", *where).stderr
    for _ in range(2):
        assert doubted_days(api) == [("2026-12-10", "2026-12-12")]
        cli("sync", *where)
    assert "! Claude Code" in cli("doctor").stdout
    file.unlink()
    cli("sync", *where)
    assert doubted_days(api) == []


def test_other_files_in_an_agents_folder_raise_nothing(api, cli, home):
    append(claude_file(), user("10:00"), {"type": "of-next-year"})
    append(claude_file().with_suffix(".jsonl.gz"), {})
    append(claude_file("s1/workflows/journal"), {"type": "started", "timestamp": stamp("10:00")})
    append(claude_file("s1/tool-results/quote"), {"ts": stamp("10:00"), "text": str(TALK).replace("'", '"')})
    append(home / ".local/share/opencode/storage/message/ses_1/msg_1.json", {})
    (home / ".local/share/opencode/opencode.db").touch()
    assert cli("sync").stderr == ""
    assert doubted_days(api) == []


TURNS = {"turns": TALK}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".codex/sessions/rollout-2026-12-10-a.json", TURNS),
        (".claude/projects/x/a.json", TURNS),
        (".claude/projects/x/a.jsonl.gz", {}),
        (".cline/data/sessions/1_a/1_a.messages.json", TURNS),
        (".gemini/tmp/x/chats/session-1.json", TURNS),
    ],
)
def test_a_transcript_under_another_ending_or_in_another_layout(api, cli, home, name, content):
    file = written_at(append(home / name, content), "2026-12-12T10:00Z")
    assert f"{file}: This release doesn't read its format" in cli("sync").stderr
    assert [last for _, last in doubted_days(api)] == ["2026-12-12"]


@pytest.mark.parametrize(
    "change",
    [
        "CREATE TABLE session_v3 (id)",
        """INSERT INTO session_message VALUES ('m', 's', 'novel', 1, 1, '{}')""",
    ],
)
def test_an_opencode_of_a_later_version(api, cli, home, change):
    file = home / ".local/share/opencode/opencode.db"
    file.parent.mkdir(parents=True)
    with closing(sqlite3.connect(file)) as database:
        database.executescript(f"""
            CREATE TABLE session_v2 (id, parent_id, directory, title, time_created, time_updated);
            CREATE TABLE session_message (id, session_id, type, time_created, time_updated, data);
            INSERT INTO session_v2 VALUES ('s', NULL, '/work', 'Title', 1, 1);
            {change}
        """)
    written_at(file, "2026-12-12T10:00Z")
    for _ in range(2):
        cli("sync", exits=None)
        assert doubted_days(api) == [("2026-12-01", "2026-12-12")]
