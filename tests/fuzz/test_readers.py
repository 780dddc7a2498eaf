"""The recordings, damaged at random, through a whole sync."""

import json
import os
import random

import pytest

from minutebook.agents import AGENTS
from tests.support.fuzzing import EDGES
from tests.support.postgresql import on_both_databases
from tests.support.transcripts import append, claude_file, found_transcripts, user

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


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ", 1))))
def test_damaged_transcripts_are_counted_and_harm_no_other(recorded_home, serve, cli, seed, caplog):
    dice, files = random.Random(seed), found_transcripts()
    assert {each.agent for each in files} == AGENTS.keys()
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
