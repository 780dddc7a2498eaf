"""A purge leaves nothing that only that session used, and changes nothing of the others."""

import pytest

from minutebook.store.ledger.folders import whole_map
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.transcripts import append, claude_file, codex_event, codex_file, codex_meta, user

pytestmark = [pytest.mark.anyio, on_both_databases]

SECRET = {"cwd": "/work/secret-folder", "gitBranch": "secret-branch"}


def secret_session(home):
    folder = home / ".claude/projects/-work-secret-folder"
    append(folder / "s1.jsonl", user("10:00", **SECRET), {"type": "ai-title", "aiTitle": "secret-title"})
    append(folder / "s1/subagents/agent-1.jsonl", user("10:01", cwd="/work/secret-other"))
    append(folder / "s1/subagents/agent-2.jsonl", user("10:01", "Warmup", **SECRET))
    return folder / "s1.jsonl"


async def test_no_folder_project_or_branch_is_left_and_sync_brings_none_back(ledger, home):
    path = secret_session(home)
    append(path, user("2026-11-01T10:00Z", cwd="/work/api", gitBranch="secret-and-swept"))
    append(
        codex_file(),
        codex_meta(cwd="/work/secret-clone", git={"repository_url": "git@example.com:secret/repo"}),
        codex_event("10:00"),
    )
    append(claude_file("other"), user("11:00"))
    await ledger.sync()
    await ledger.sweep(7)
    await ledger.backend.purge("s1", "c1")
    assert "secret" not in await ledger.everything()
    assert (await ledger.sync()).files == 0
    append(path, {"type": "ai-title", "aiTitle": "secret-title"})
    for full in (False, True):
        await ledger.sync(full=full)
        assert "secret" not in await ledger.everything()
    assert await ledger.minutes() == {"other": "11:00"}


@pytest.mark.parametrize("by", ["route", "command"])
def test_a_purge_leaves_capabilities_and_new_backups_too(api, cli, home, tmp_path, by):
    secret_session(home)
    cli("sync")
    group = {"name": "secret-group", "color": "red"}
    api.post("/workspaces/%2Fwork%2Fsecret-folder/session-groups", json=group).raise_for_status()
    assert "secret" in api.get("/capabilities").text
    if by == "route":
        api.post("/session", json={"cwd": SECRET["cwd"], "sessionId": "s1"}).raise_for_status()
        api.post("/sessions/s1/purge").raise_for_status()
    else:
        cli("purge", "s1", "--yes")
    assert api.get("/capabilities").json()["workspaces"] == []
    cli("backup", tmp_path / "backup.db")
    assert b"secret" not in (tmp_path / "backup.db").read_bytes()


def test_a_workspace_that_is_purged_and_used_again_still_raises_the_catalogs_version(api, cli):
    def version():
        api.get("/capabilities")
        return api.get("/workspaces/-/sessions/live-state").json()["catalogVersion"]

    append(claude_file("first"), user("10:00"))
    cli("sync")
    before = version()
    cli("purge", "first", "--yes")
    append(claude_file("second"), user("11:00"))
    cli("sync")
    assert version() != before


async def test_other_sessions_keep_a_name_that_only_the_purged_one_recorded(ledger):
    append(codex_file(), codex_meta(git={"repository_url": "git@example.com:acme/api"}), codex_event("10:00"))
    append(claude_file(), user("11:00", cwd="/work/api/src"))
    await ledger.sync()
    await ledger.backend.purge("c1")
    assert await ledger.projects() == {"acme/api": "11:00"}
    await ledger.backend.purge("s1")
    assert "api" not in await ledger.everything()


async def test_another_projects_swept_roots_stay(ledger):
    meta = codex_meta(
        time="2026-11-01T10:00Z", cwd="/clients/acme/api", git={"repository_url": "git@example.com:acme/api"}
    )
    append(codex_file(), meta, codex_event("2026-11-01T10:00Z"))
    append(claude_file(), user("11:00"))
    await ledger.sync()
    await ledger.sweep(7)
    await ledger.backend.purge("s1")
    assert (await ledger.store.read(whole_map)).roots == {"acme/api": {("me\nlaptop", "/clients/acme/api")}}


async def test_a_record_dated_ahead_does_not_hold_later_work_off(ledger):
    append(claude_file(), user("10:00"), user("2026-12-26T17:00Z"))
    await ledger.sync()
    assert await ledger.backend.purge("s1") == 2
    ledger.clock.advance(minutes=60)
    append(claude_file(), user("18:30"))
    assert (await ledger.sync()).skipped_purged == 2
    assert await ledger.minutes() == {"s1": "18:30"}
    assert await ledger.kinds() == {"acts": "18:30"}


@on_sqlite
async def test_nothing_is_left_in_the_files_of_a_store_that_stays_open(ledger, home, sqlite_path):
    secret_session(home)
    await ledger.sync()
    await ledger.backend.purge("s1")
    files = [each for each in sqlite_path.parent.rglob("*") if each.is_file()]
    assert [each.name for each in files if b"secret-" in each.read_bytes()] == []
