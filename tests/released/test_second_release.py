"""A store of the second release opens whole.

`0005.sqlite` was written by that release: the recordings with their usage, a member's and an admin's work,
two clients, every kind of correction, a statement with a supplement, a void one, and tokens. `0005.json` has
what its routes answered, the clients' copies, and the tokens.
"""

import json

import pytest

from tests.support.billing import DAY, close, correct, work
from tests.support.postgresql import on_both_databases
from tests.support.released import STORES, assert_same_answers, put_in_place, run_released
from tests.support.transcripts import append, claude_file, user

# In an open row, a branch that only spells its title is now left out.
REWORDED = "Login work; Done.; Mock title (feat/login)", "Login work; Done.; Mock title"
RELEASED = json.loads((STORES / "0005.json").read_text().replace(*REWORDED))
TOKEN = "the-admin-token-0123456789"


@pytest.fixture
def upgraded(database, clock, serve):
    clock.advance(days=3, minutes=18 * 60)
    put_in_place("0005", database)
    return serve(token=TOKEN, scripted_runs="attended")


@on_both_databases
def test_a_store_of_the_second_release_gives_the_same_answers(upgraded):
    assert_same_answers(upgraded, RELEASED["answers"])


@on_both_databases
def test_the_second_releases_statements_keep_their_bytes(upgraded):
    assert {route: upgraded.get(route).text for route in RELEASED["copies"]} == RELEASED["copies"]


@on_both_databases
def test_the_second_releases_tokens_keep_their_roles(upgraded):
    def statuses(token):
        client = upgraded.as_holder_of(token)
        return [client.get(route).status_code for route in ("/calendar.ics", "/corrections", "/clients")]

    assert {name: statuses(token) for name, token in RELEASED["tokens"].items()} == {
        "admin": [200, 200, 200],
        "member": [200, 200, 403],
        "calendar": [200, 403, 403],
        "revoked": [401, 401, 401],
    }


@on_both_databases
def test_a_store_of_the_second_release_takes_new_records(upgraded):
    work(upgraded, "new", "globex/etl", "10:00", "10:30")
    assert correct(upgraded, "add", project="Globex", start="12:00", end="13:00")["id"] == 6
    assert close(upgraded, "Globex")["number"] == 4


def test_moved_work_stays_with_the_statement_that_billed_it(second_release, third_release, cli, tmp_path):
    """The third release read such a statement as it was stored. The migration must come to the same."""
    for session_id in ("a", "b", "c"):
        times = (f"{DAY}T10:{minute:02}Z" for minute in range(0, 50, 2))
        append(claude_file(session_id), *(user(time, cwd=f"/work/{session_id}") for time in times))
    days = "--from", DAY, "--to", DAY

    def before(*arguments, release=second_release):
        return json.loads(run_released(release, *arguments, "--json"))

    def move(*which, to, start, end):
        before("correct", "move", *which, "--to", to, "--date", DAY, "--start", start, "--end", end)

    for name, project in (("Acme", "/work/a"), ("Beta", "/work/b")):
        before("client", "set", name, "--project", project, "--rate", 60, "--basis", "blocks")
    move("--session", "c", to="/work/a", start="10:00", end="10:20")
    move("--project", "/work/b", to="/work/a", start="10:20", end="10:30")
    move("--session", "a", to="/work/b", start="10:10", end="10:30")
    before("statement", "close", "--client", "Acme", *days)
    # Acme's work would be Beta's now, had it not been billed.
    before("client", "set", "Acme", "--drop-project", "/work/a")
    before("client", "set", "Beta", "--project", "/work/a")

    def figures(run):
        rows = run("timesheet", "--no-sync", "--client", "Beta", *days)["rows"]
        changes = run("statement", "show", 1)["changes"]
        return [(row["active_minutes"], row["minutes"]) for row in rows], [each["after"] for each in changes]

    copy = tmp_path / "copy.db"
    before("backup", copy)
    expected = figures(lambda *words: before(*words, "--database", copy, release=third_release))
    assert expected[0]
    assert figures(lambda *words: cli(*words, "--json").json) == expected
