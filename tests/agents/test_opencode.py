import json
import sqlite3
from contextlib import closing

import pytest

from minutebook.common.clock import parse_instant
from tests.support.clock import stamp
from tests.support.transcripts import RECORDINGS
from tests.support.usage import used

pytestmark = pytest.mark.anyio

TOKENS = {"input": 400, "output": 30, "reasoning": 20, "cache": {"read": 600, "write": 0}}


def at(time):
    return parse_instant(stamp(time))


class OpenCode:
    """Its database, held open as the agent holds it."""

    def __init__(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        self.database = sqlite3.connect(path, isolation_level=None, timeout=0)
        self.database.execute("PRAGMA journal_mode=WAL")
        self.database.executescript((RECORDINGS / "opencode/opencode.sql").read_text())

    def empty(self):
        self.database.executescript("DELETE FROM part; DELETE FROM message; DELETE FROM session")
        return self

    def session(self, name, time="09:00", parent=None):
        row = name, parent, "/work/api", "New session - 2026-12-25T09:00", at(time), at(time)
        self.database.execute("INSERT INTO session VALUES (?, ?, ?, ?, ?, ?)", row)

    def message(self, session, time, role, completed=None, **data):
        data |= {"role": role, "time": {"completed": completed and at(completed)}}
        row = f"{session} {time} {role}", session, at(time), at(completed or time), json.dumps(data)
        self.database.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", row)
        return row[0]

    def part(self, message, time, **data):
        row = f"{message} {time}", message, "", at(time), at(time), json.dumps(data)
        self.database.execute("REPLACE INTO part VALUES (?, ?, ?, ?, ?, ?)", row)

    def prompt(self, session, time):
        self.part(self.message(session, time, "user"), time, type="text", text="a secret prompt")
        self.database.execute("UPDATE session SET time_updated = ? WHERE id = ?", (at(time), session))


@pytest.fixture
def opencode(home):
    agent = OpenCode(home / ".local/share/opencode/opencode.db")
    with closing(agent.database):
        yield agent


async def test_the_recording_counts_its_subagent_for_the_parent_and_its_fork_once(ledger, opencode, clock):
    clock.advance(days=2)
    assert await used(ledger, "session") == {
        "ses_d4c157ad1ffesZ1wrl2EEDenMN": (10, 800, 200, 0, 100),
        "ses_d4c13def3ffeFT0YLthIgyQu6k": (1, 80, 20, 0, 10),
    }
    assert sorted((await ledger.minutes()).values()) == ["19:53 19:54 19:55", "19:55"]
    assert "[slow" not in await ledger.everything()


@pytest.mark.parametrize("syncs_between", [False, True])
async def test_a_row_that_changes_in_place_gives_what_it_would_have_whole(ledger, opencode, syncs_between):
    opencode.empty().session("a")
    opencode.prompt("a", "10:00")
    step = opencode.message("a", "10:00:01", "assistant")
    opencode.part(step, "10:01", type="tool", tool="bash", state={})
    opencode.session("b")
    opencode.prompt("b", "10:03")
    if syncs_between:
        await ledger.sync()
    opencode.part(step, "10:01", type="tool", tool="bash", state={"time": {"end": at("10:06")}})
    opencode.message("a", "10:00:01", "assistant", "10:06", tokens=TOKENS, finish="tool-calls")
    if syncs_between:
        await ledger.sync()
    step = opencode.message("a", "10:06", "assistant", "10:12", finish="tool-calls")
    refused = {"time": {"end": at("10:12")}, "error": "The user rejected permission"}
    opencode.part(step, "10:07", type="tool", tool="bash", state=refused)
    assert await used(ledger) == {"opencode": (1, 400, 600, 0, 50)}
    assert await ledger.kinds() == {"acts": "10:00 10:03 10:12", "running": "10:02 10:04-10:05"}
    assert (await ledger.session("a")).title is None


async def test_only_what_changed_is_read_and_an_imported_session_is_too(ledger, opencode):
    opencode.empty()
    for name, time in (("a", "10:00"), ("b", "11:00")):
        opencode.session(name)
        opencode.prompt(name, time)
        opencode.message(name, time + ":01", "assistant", time + ":02", finish="stop")
    assert (await ledger.sync()).sessions == 2
    opencode.prompt("b", "12:00")
    assert (await ledger.sync()).sessions == 1
    opencode.session("imported", "08:00")
    opencode.prompt("imported", "08:00")
    await ledger.sync()
    assert (await ledger.minutes())["imported"] == "08:00"


async def test_sync_reads_beside_a_writer_and_never_a_credential(ledger, opencode, monkeypatch):
    opencode.database.executescript("CREATE TABLE credential (value); CREATE TABLE session_message (id)")
    opencode.database.executescript("INSERT INTO session_message VALUES (1); BEGIN IMMEDIATE")
    tables = set()
    connect = sqlite3.connect

    def watched(path, **options):
        connection = connect(path, **options)
        if "opencode" in str(path):
            assert path.endswith("mode=ro")
            connection.set_authorizer(
                lambda action, table, *_: tables.add(action == sqlite3.SQLITE_READ and table) or 0
            )
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    assert (await ledger.sync()).errors == []
    assert {"session", "message", "part"} <= tables
    assert "credential" not in tables
    assert '"session_message":1' in await ledger.everything()


async def test_a_damaged_row_is_counted_and_a_damaged_file_is_named(ledger, opencode, home):
    opencode.empty().session("a")
    opencode.prompt("a", "10:00")
    opencode.database.execute("INSERT INTO message VALUES ('x', 'a', ?, 0, '{')", [at("10:01")])
    (home / ".local/share/opencode/opencode-beta.db").write_text("not a database, but long enough to look at")
    result = await ledger.sync()
    assert (result.recorded, result.bad_lines) == (1, 1)
    assert [each.path.rpartition("/")[2] for each in result.errors] == ["opencode-beta.db"]


async def test_a_database_that_the_variable_names_is_read(ledger, home, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", str(home / "my #data?.sqlite"))
    other = OpenCode(home / "my #data?.sqlite").empty()
    other.session("a")
    other.prompt("a", "10:00")
    other.database.close()
    await ledger.sync()
    assert await ledger.minutes() == {"a": "10:00"}
