"""A store of the third release opens whole.

`0006.sqlite` was written by that release: the recordings, editor time, an import, every kind of correction, a
purge, a day that was half swept, a statement with a supplement, a void one, and tokens. `0006.json` has what
its routes answered, the clients' copies, and the tokens.
"""

import json
import shutil

import pytest

from tests.support.billing import close, correct, work
from tests.support.postgresql import on_both_databases
from tests.support.released import STORES, assert_same_answers, put_in_place

pytestmark = on_both_databases

RELEASED = json.loads((STORES / "0006.json").read_text())


@pytest.fixture
def upgraded(database, clock, serve):
    clock.advance(days=2, minutes=18 * 60)
    put_in_place("0006", database)
    return serve(token="the-admin-token-0123456789", scripted_runs="attended")


def test_it_gives_the_same_answers(upgraded):
    assert_same_answers(upgraded, RELEASED["answers"])


def test_its_statements_keep_their_bytes(upgraded):
    assert {route: upgraded.get(route).text for route in RELEASED["copies"]} == RELEASED["copies"]


def test_its_tokens_keep_their_roles(upgraded):
    statuses = {
        name: upgraded.as_holder_of(token).get("/corrections").status_code
        for name, token in RELEASED["tokens"].items()
    }
    assert statuses == {"admin": 200, "member": 200, "calendar": 403, "revoked": 401}


def test_it_takes_new_records(upgraded):
    work(upgraded, "new", "globex/etl", "10:00", "10:30")
    assert correct(upgraded, "add", project="Globex", start="12:00", end="13:00")["id"] == 6
    assert close(upgraded, "Globex")["number"] == 4


def test_a_purge_says_that_it_deletes_the_backups_in_older_formats_and_does(database, cli, tmp_path):
    put_in_place("0006", database)
    cli("sessions")
    [upgrade] = tmp_path.rglob("*-before-upgrade.db")
    earlier = upgrade.parent.with_name(upgrade.parent.name.replace("-backups", ".before-0006.bak"))
    shutil.copy(STORES / "0005.sqlite", earlier)

    asked = cli("purge", "g1", input="n\n", exits=1).stderr
    assert all(f"A purge deletes the backup {path}" in asked and path.exists() for path in (upgrade, earlier))
    cli("purge", "a2", "--yes")
    assert [upgrade.exists(), earlier.exists()] == [False, False]
