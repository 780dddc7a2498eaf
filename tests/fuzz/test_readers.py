"""The recordings, damaged at random, through a whole sync."""

import json
import random
import shutil
import sqlite3
from contextlib import closing

import pytest

from minutebook.agents import AGENTS
from tests.agents.test_copilot_chat import LOG, chat_file
from tests.support import cursor, effort
from tests.support.fuzzing import EDGES
from tests.support.postgresql import on_both_databases
from tests.support.transcripts import RECORDINGS, append, claude_file, found_transcripts, user

pytestmark = on_both_databases

VALUES = [*EDGES, None, True, 1e308, [], {}, [None], [{}], "\ud800", json.loads("[" * 300 + "]" * 300)]


def slots(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def damaged(line, dice):
    if dice.random() < 0.2:
        at = dice.randrange(len(line))
        return line[:at] + dice.randbytes(dice.randrange(3)) + line[at + dice.choice([1, 9, 999]) :]
    found = list(slots(record := json.loads(line)))
    # The fields that readers look at are mostly near the top.
    for holder, key in dice.choices([*found, *((record, key) for key in record)], k=2):
        holder[key] = dice.choice(VALUES)
    return json.dumps(record).encode()


@pytest.mark.parametrize("seed", range(effort.cases(1)))
def test_damaged_transcripts_are_counted_and_harm_no_other(recorded_home, serve, cli, seed, caplog):
    for agent in ("copilot", "pi", "cline"):
        shutil.copytree(RECORDINGS / agent / "home", recorded_home, dirs_exist_ok=True)
    append(chat_file(), *LOG)
    for document in recorded_home.glob(".cline/**/*.json"):
        # On one line, it is damaged as a record is.
        document.write_text(json.dumps(json.loads(document.read_bytes())))
    dice = random.Random(seed)
    files = [each for each in found_transcripts() if each.path.endswith(".jsonl") or each.agent == "cline"]
    assert {each.agent for each in files} == AGENTS.keys() - {"opencode", "kilo", "cursor"}
    originals = {recorded_home / each.path: (recorded_home / each.path).read_bytes() for each in files}
    api = serve()
    for number in range(8):
        for path, content in originals.items():
            lines = [damaged(each, dice) if dice.random() < 0.5 else each for each in content.splitlines()]
            path.write_bytes(b"\n".join([*lines, b""]))
        append(claude_file(f"whole{number}"), user("10:00"))
        result = cli("sync", "--full", "--json", *["--to", api.url] * (number % 2), exits=None).json
        assert result["bad_lines"] > 0
        assert result["files"] + len(result["errors"]) == result["found"]
        assert api.get(f"/sessions/whole{number}").json()["active_minutes"] == 1
    for route in ("/workspaces/-/sessions?size=100", "/sessions/history", "/calendar.ics"):
        api.get(route).raise_for_status()
    cli("report", "--no-sync")
    assert [each for each in caplog.records if each.exc_info] == []


@pytest.mark.parametrize("seed", range(effort.cases(1)))
def test_damaged_rows_of_opencode_are_counted_and_harm_no_other(home, cli, clock, seed, caplog):
    clock.advance(days=2)
    dice = random.Random(seed)
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True)
    for _ in range(8):
        path.unlink(missing_ok=True)
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.executescript(
                "PRAGMA synchronous=OFF;" + (RECORDINGS / "opencode/opencode.sql").read_text()
            )
            for table in ("message", "part"):
                for key, data in database.execute(f"SELECT id, data FROM {table}").fetchall():
                    if dice.random() < 0.4:
                        change = f"UPDATE {table} SET data = CAST(? AS text) WHERE id = ?"
                        database.execute(change, (damaged(data.encode(), dice), key))
        result = cli("sync", "--full", "--json").json
        assert result["bad_lines"] > 0
        assert result["sessions"] == 2
    assert cli("usage", "--no-sync", "--json").json["totals"]["requests"] > 0
    assert [each for each in caplog.records if each.exc_info] == []


@pytest.mark.parametrize("seed", range(effort.cases(1)))
def test_damaged_rows_of_cursor_are_counted_and_harm_no_other(cli, serve, seed, caplog):
    dice, api = random.Random(seed), serve()
    chat = {
        "name": "A chat",
        "createdAt": cursor.ms("09:00"),
        "lastUpdatedAt": cursor.ms("11:00"),
        "subComposerIds": ["x"],
        "subagentInfo": {"parentComposerId": None},
        "workspaceIdentifier": {"id": "w1"},
        "modelConfig": {"modelName": "gpt-5"},
    }
    times = {"createdAt": "2026-12-25T10:00Z", "startedAtMs": 1, "completedAtMs": cursor.ms("10:05")}
    message = {**times, "requestId": "r", "modelInfo": {"modelName": "m"}, "tokenCount": {"inputTokens": 1}}
    cursor.window()
    for number in range(8):
        for chat_id in "abcdef":
            rows = {f"bubbleId:{chat_id}:{each}": {"type": each % 2 + 1, **message} for each in range(3)}
            for key, row in (rows | {f"composerData:{chat_id}": chat}).items():
                cursor.run(
                    "INSERT INTO cursorDiskKV VALUES (?, ?)", key, damaged(json.dumps(row).encode(), dice)
                )
        cursor.prompt("10:00", f"whole{number}")
        assert cli("sync", "--json", *["--to", api.url] * (number % 2)).json["bad_lines"] > 0
        assert api.get(f"/sessions/whole{number}").json()["active_minutes"] == 1
    cli("timesheet", "--no-sync")
    assert [each for each in caplog.records if each.exc_info] == []
