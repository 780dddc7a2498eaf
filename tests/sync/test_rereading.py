"""A better reader, or a longer retention, reads the transcripts again by itself."""

import os

import pytest

from minutebook.agents import claude
from minutebook.agents.claude.transcript import ClaudeReader
from minutebook.errors import SessionNotFound
from tests.support.postgresql import on_both_databases
from tests.support.posting import API
from tests.support.transcripts import append, assistant, claude_file, encode, user

pytestmark = [pytest.mark.anyio, on_both_databases]


@pytest.fixture
def better_reader(monkeypatch):
    """From this call on, a main transcript's answers are no longer work."""

    def take_answer(reader, record, _message):
        instant = reader.instant(record.timestamp)
        (reader.tally.work if reader.state.subagent else reader.tally.dismiss)(instant)

    def install():
        for kind in claude.AGENT.kinds:
            monkeypatch.setitem(vars(kind), "version", kind.version + 1)
        monkeypatch.setattr(ClaudeReader, "_take_answer", take_answer)
        monkeypatch.setattr(ClaudeReader, "_awaits_something", lambda _: True)

    return install


async def test_a_better_reader_removes_only_what_its_own_file_gave(ledger, better_reader):
    await ledger.start("s1")
    await ledger.post("s1", "10:01")
    append(
        claude_file(),
        user("10:00"),
        *map(assistant, ["10:00:30", "10:01", "10:02", "10:03", "10:04", "10:09"]),
    )
    gone = append(claude_file("s1/subagents/agent-1"), assistant("10:02"))
    await ledger.sync()
    await ledger.post("s1", "10:03")
    gone.unlink()
    better_reader()
    result = await ledger.sync()
    assert (result.files, result.removed) == (1, 2)
    assert await ledger.minutes() == {"s1": "10:00 10:01 10:02 10:03"}
    assert "running" not in await ledger.kinds()
    assert (await ledger.sync()).files == 0


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda path: path.unlink(), id="deleted"),
        pytest.param(lambda path: path.write_bytes(encode(assistant("10:01"))), id="cut at the head"),
        pytest.param(
            lambda path: os.truncate(path, len(encode(user("10:00"), assistant("10:01")))), id="cut short"
        ),
    ],
)
async def test_a_better_reader_takes_nothing_from_a_transcript_that_is_cut_or_deleted(
    ledger, better_reader, change
):
    path = append(claude_file(), user("10:00"), assistant("10:01"), user("10:01:30"), user("10:02"))
    await ledger.sync()
    change(path)
    better_reader()
    assert (await ledger.sync()).removed == 0
    assert await ledger.minutes() == {"s1": "10:00 10:01 10:02"}
    assert await ledger.kinds() == {"acts": "10:00-10:02"}


async def test_a_session_that_is_left_without_work_goes_unless_the_user_named_it(ledger, better_reader):
    for name in ("s1", "named"):
        append(claude_file(name), assistant("10:00"))
    await ledger.sync()
    await ledger.backend.update_session("named", title="Mine")
    better_reader()
    await ledger.sync()
    assert (await ledger.session("named")).active_minutes == 0
    with pytest.raises(SessionNotFound):
        await ledger.session("s1")


def test_such_a_session_leaves_its_workspaces_groups(api, cli, better_reader):
    append(claude_file(), assistant("10:00"))
    cli("sync")
    api.post(f"{API}/session-groups", json={"name": "Keep", "color": "red"}).raise_for_status()
    better_reader()
    cli("sync")
    assert api.get("/sessions/s1").status_code == 404
    assert [each["name"] for each in api.get(f"{API}/session-groups").json()["groups"]] == ["Keep"]


@pytest.mark.parametrize("how", ["swept", "dropped by sync"])
async def test_a_longer_retention_brings_back_what_the_transcripts_still_have(ledger, how):
    append(claude_file(), user("2026-11-01T09:00Z"), assistant("2026-11-01T09:03Z"))
    append(claude_file("recent"), user("10:00"))
    await ledger.sync(retention_days=7 if how == "dropped by sync" else 180)
    await ledger.sweep(7)
    append(claude_file(), user("11:00"))
    await ledger.sync(retention_days=7)
    assert await ledger.kinds() == {"acts": "10:00 11:00"}
    assert (await ledger.sync(retention_days=7)).files == 0
    result = await ledger.sync(retention_days=180)
    assert (result.files, result.recorded) == (1, 2)
    assert await ledger.kinds() == {"acts": "09:00 10:00 11:00", "running": "09:01-09:02"}
    assert (await ledger.sync(retention_days=180)).files == 0


async def test_the_sweep_cuts_marks_at_the_very_minute(ledger):
    append(claude_file(), user("2026-12-23T23:07Z"), assistant("2026-12-23T23:17Z"))
    await ledger.sync()
    await ledger.sweep(1)
    assert await ledger.kinds() == {"running": "23:12-23:16"}


def test_a_range_that_was_swept_says_so_after_retention_is_raised(cli):
    path = append(claude_file(), user("2026-11-01T09:00Z"))
    cli("sync")
    cli("sweep", "--retention-days", 7)
    path.unlink()
    assert "leaves out what was swept of 2026-11-01" in cli("timesheet", "--days", 90).stderr
    assert "was swept" not in cli("timesheet", "--days", 3).stderr


async def test_the_checkpoint_of_a_file_that_is_long_gone_is_pruned(ledger, monkeypatch, home):
    paths = [append(claude_file(name), user("10:00")) for name in ("gone", "kept")]
    for path in paths:
        os.utime(path, (ledger.clock() / 1000,) * 2)
    await ledger.sync()
    paths[0].unlink()
    await ledger.sync()
    assert len(await ledger.real.checkpoints("laptop", "me")) == 2
    ledger.clock.advance(days=31)
    # A process that looks in other folders must not prune what it merely doesn't see.
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    await ledger.sync()
    assert [each.path for each in await ledger.real.checkpoints("laptop", "me")] == [str(paths[1])]
    assert len(await ledger.minutes()) == 2
