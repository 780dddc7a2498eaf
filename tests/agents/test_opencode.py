import json
import os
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


async def test_a_damaged_row_is_counted_and_a_damaged_file_is_named(ledger, opencode, home):
    opencode.empty().session("a")
    opencode.prompt("a", "10:00")
    opencode.database.execute("INSERT INTO message VALUES ('x', 'a', ?, 0, '{')", [at("10:01")])
    (home / ".local/share/opencode/opencode-beta.db").write_text("not a database, but long enough to look at")
    result = await ledger.sync()
    assert (result.recorded, result.bad_lines) == (1, 1)
    assert [os.path.basename(each.path) for each in result.errors] == ["opencode-beta.db"]


async def test_a_database_that_the_variable_names_is_read(ledger, home, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", str(home / "my #data%20.sqlite"))
    other = OpenCode(home / "my #data%20.sqlite").empty()
    other.session("a")
    other.prompt("a", "10:00")
    other.database.close()
    await ledger.sync()
    assert await ledger.minutes() == {"a": "10:00"}


@pytest.fixture
def upgraded(home, clock):
    clock.advance(days=5)
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript((RECORDINGS / "opencode/upgraded.sql").read_text())
        yield database


@pytest.mark.parametrize("is_fresh", [False, True])
async def test_version_2_counts_copies_and_forks_once_and_a_subagent_for_its_parent(
    ledger, upgraded, is_fresh
):
    if is_fresh:
        upgraded.executescript("DROP TABLE session; DROP TABLE message; DROP TABLE part")
    assert await used(ledger, "session") == {
        "ses_d3ce3f00bffeDCJnWliCTO7w1e": (1, 80, 20, 0, 10),
        "ses_d3ce39bb2ffeAFox7jxDUP6026": (10, 880, 220, 0, 110),
        "ses_d3ce2a20fffejY4TIAawOzy7Gq": (1, 80, 20, 0, 10),
    }
    # Its own sums also have the request that wrote the title, which no message holds.
    family = "SELECT sum(tokens_input) FROM session_v2 WHERE coalesce(parent_id, id) LIKE '%6026'"
    assert upgraded.execute(family).fetchone() == (880 + 80,)
    assert sorted((await ledger.minutes()).values()) == ["18:42", "18:42 18:43", "18:43"]
    stored = await ledger.everything()
    assert ("[slow" in stored, "unknown_types" in stored) == (False, False)


async def test_a_bad_session_or_message_of_version_2_costs_only_itself(ledger, upgraded):
    upgraded.executescript("""
        UPDATE session_v2 SET title = NULL;
        UPDATE session_v2 SET time_created = 'soon' WHERE id LIKE '%7Gq';
        UPDATE session_message SET data = '{' WHERE type = 'shell';
        UPDATE session_message SET data = json_set(data, '$.content', json('["x"]')) WHERE id LIKE '%XI2';
    """)
    result = await ledger.sync()
    assert (result.errors, result.bad_lines, result.sessions) == ([], 2, 2)


async def test_a_database_in_an_unknown_layout_is_an_error_and_an_empty_one_is_not(ledger, opencode):
    opencode.database.executescript("DROP TABLE session; DROP TABLE message; DROP TABLE part")
    assert (await ledger.sync()).errors == []
    opencode.database.execute("CREATE TABLE session_v3 (id)")
    [error] = (await ledger.sync()).errors
    assert "no tables of a version that this release knows" in error.error


@pytest.mark.parametrize(
    ("version", "total", "output"),
    [
        ("1.3.15", 1030, 30),
        ("1.3.15", 1050, 50),
        ("1.0.20", None, 30),
        ("1.19.5", None, 50),
        ("local", None, 50),
    ],
)
async def test_reasoning_is_counted_once_in_every_release(ledger, opencode, version, total, output):
    opencode.empty().session("a")
    opencode.database.executescript(
        f"ALTER TABLE session ADD version; UPDATE session SET version = '{version}'"
    )
    opencode.message("a", "10:00", "assistant", "10:01", finish="stop", tokens=TOKENS | {"total": total})
    assert await used(ledger) == {"opencode": (1, 400, 600, 0, output)}


async def test_each_step_of_an_older_answer_is_a_request(ledger, opencode):
    opencode.empty().session("a")
    answer = opencode.message("a", "10:00", "assistant", "10:03", finish="stop", tokens=TOKENS)
    for time in ("10:01", "10:02", "10:03"):
        opencode.part(answer, time, type="step-finish", tokens=TOKENS)
    assert await used(ledger) == {"opencode": (3, 1200, 1800, 0, 150)}


async def test_kilo_is_read_as_its_own_agent(ledger, home):
    kilo = OpenCode(home / ".local/share/kilo/kilo.db").empty()
    kilo.session("a")
    kilo.message("a", "10:00", "assistant", "10:01", finish="stop", tokens=TOKENS)
    kilo.database.close()
    assert await used(ledger) == {"kilo": (1, 400, 600, 0, 50)}
    assert (
        await ledger.backend.session_details("a")
    ).session.resume_command == "cd /work/api && kilo --session a"
