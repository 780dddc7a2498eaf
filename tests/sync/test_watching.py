import shutil

import pytest

from tests.support.needs import not_on_windows
from tests.support.server import eventually
from tests.support.transcripts import append, claude_file, codex_event, codex_file, codex_meta, user


def active_minutes(api):
    return api.get("/reports/totals").json()["totals"]["active_minutes"]


@pytest.mark.slow
@not_on_windows
def test_the_server_syncs_at_start_and_then_follows_old_and_new_folders(serve, home):
    append(claude_file(), user("10:00"))
    api = serve(syncs=True)
    eventually(lambda: not api.get("/health").json()["syncing"])
    assert active_minutes(api) == 1
    append(codex_file(), codex_meta(), codex_event("10:01"))
    eventually(lambda: active_minutes(api) == 2)
    append(claude_file(), user("10:02"))
    eventually(lambda: active_minutes(api) == 3)
    append(claude_file("s1/subagents/agent-1"), user("10:03"))
    eventually(lambda: active_minutes(api) == 4)
    append(home / ".codex/session_index.jsonl", {"id": "c1", "thread_name": "Named"})
    eventually(lambda: api.get("/sessions/c1").json()["title"] == "Named")
    shutil.rmtree(home / ".claude")
    append(claude_file("s2"), user("10:04"))
    eventually(lambda: active_minutes(api) == 5)
