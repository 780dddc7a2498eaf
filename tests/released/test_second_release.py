"""A store, a collector and a client of the second release all still work.

`0005.sqlite` was written by that release: the recordings with their usage, a member's and an admin's work,
two clients, every kind of correction, a statement with a supplement, a void one, and tokens. `0005.json` has
what its routes answered, the clients' copies, and the tokens.
"""

import json

import pytest

from tests.support.billing import DAY, close, correct, work
from tests.support.postgresql import on_both_databases
from tests.support.released import STORES, assert_same_answers, put_in_place, run_released
from tests.support.transcripts import append, assistant, claude_file, user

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


def test_the_second_releases_commands_do_a_month_end_through_this_server(second_release, api):
    append(claude_file(), user("10:00"), assistant("10:01"))

    def run(*arguments):
        return json.loads(run_released(second_release, *arguments, "--json", "--server", "--url", api.url))

    assert run("client", "set", "Acme", "--project", "/work/*", "--rate", "60", "--currency", "EUR")["rates"]
    times = "--date", DAY, "--start", "12:00", "--end", "13:00"
    assert run("correct", "add", "--project", "Acme", *times)["effects"]
    assert run("report", "--from", DAY, "--to", DAY)["totals"]["active_minutes"] == 2
    closed = run("statement", "close", "--client", "Acme", "--from", DAY, "--to", DAY)
    assert closed["totals"]["amounts"] == {"EUR": "62.00"}
