"""The product says what a correction or a late change did, and why."""

import pytest

from tests.support.billing import DAY, close, correct, set_client, sheet, work


@pytest.fixture
def api(api):
    set_client(api, "Acme", "150")
    work(api, "a", "acme/api", "10:00", "11:00", title="Fix the login")
    return api


@pytest.mark.parametrize(
    ("start", "end", "understood"),
    [
        ("2", "3pm", "14:00 15:00"),
        ("11", "1pm", "11:00 13:00"),
        ("2pm", "3", "14:00 15:00"),
        ("2", "15", "02:00 15:00"),
    ],
)
def test_a_preview_has_the_clock_times_and_a_bare_hour_takes_the_nearer_half_day(api, start, end, understood):
    asked = {"kind": "add", "project": "Acme", "start": start, "end": end, "tz": "UTC"}
    preview = api.post("/corrections/preview", json=asked).json()
    assert f"{preview['start'][11:16]} {preview['end'][11:16]}" == understood


def test_a_correction_in_a_closed_period_says_what_a_supplement_would_bill(api, cli):
    close(api, "Acme")
    said = cli("correct", "add", "--project", "Acme", "--start", "2", "--end", "3pm", "--dry-run").stdout
    assert all(words in said for words in ("14:00", "15:00", "by a supplement to 1", "150.00"))
    assert "No amount" not in said


@pytest.mark.parametrize(
    ("happening", "reason"),
    [
        (lambda api: work(api, "late", "acme/api", "14:00", "14:30"), "work came late"),
        (lambda api: set_client(api, "Acme", "200"), "the rate is now 200 EUR"),
        (lambda api: work(api, "b", "beta/app", "10:00", "10:30"), "it shares more time with 'beta/app'"),
        (lambda api: correct(api, "add", project="Acme", start="14:00", end="15:00"), "time was added"),
        (lambda api: correct(api, "ignore", session_id="a", start="10:00", end="10:30"), "work was ignored"),
        (lambda api: correct(api, "ignore", session_id="a"), "its work is now ignored"),
        (lambda api: correct(api, "note", client="Acme", date=DAY, note="Other"), "it has a new note"),
    ],
)
def test_a_change_has_its_reason_and_the_list_marks_its_statement(api, happening, reason):
    def marked():
        return api.get("/statements?review=true").json()["statements"][0]["changed_days"]

    close(api, "Acme")
    assert marked() == 0
    happening(api)
    [change] = api.get("/statements/1").json()["changes"]
    assert ([each.replace(".00", "") for each in change["reasons"]], marked()) == ([reason], 1)


def test_a_row_says_what_was_moved_away_and_the_list_names_the_session(api, cli):
    correct(api, "move", session_id="a", to="hobby", start="10:00", end="10:20")
    [row] = sheet(api, client="Acme")["rows"]
    assert row["explanation"]["moved_away"] == [{"project": "hobby", "minutes": 20}]
    assert "(Fix the login, acme/api)" in cli("correct", "list").stdout


def test_corrections_are_listed_for_a_range(api, cli):
    correct(api, "add", project="Acme", start="2026-11-05T10:00Z", end="2026-11-05T11:00Z")
    correct(api, "ignore", session_id="a")
    correct(api, "ignore", project="hobby")
    correct(api, "note", client="Acme", date="2026-11-05", note="Planning")

    def listed(*asked):
        return [each["id"] for each in cli("correct", "list", *asked, "--json").json["corrections"]]

    assert listed("--from", "2026-11-01", "--to", "2026-11-30") == [1, 3, 4]
    assert listed("--days", "1") == [2, 3]


def test_a_correction_of_a_project_that_was_moved_says_where_it_went(api):
    correct(api, "move", project="acme/api", to="Acme")
    [notice] = correct(api, "ignore", project="acme/api")["notices"]
    assert "has been moved to 'Acme'" in notice
