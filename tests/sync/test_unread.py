"""What looks like a transcript, and isn't read, becomes a check."""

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
    append(claude_file("s1/workflows/journal"), {"type": "started", "timestamp": stamp("10:00")})
    append(claude_file("s1/tool-results/quote"), {"ts": stamp("10:00"), "text": str(TALK).replace("'", '"')})
    append(home / ".local/share/opencode/storage/message/ses_1/msg_1.json", {})
    (home / ".local/share/opencode/opencode.db").touch()
    assert cli("sync").stderr == ""
    assert doubted_days(api) == []
