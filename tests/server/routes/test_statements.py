from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest

from minutebook.client import Client
from tests.support.billing import DAY, billed, close, correct, refusal, set_client, sheet, work
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.server import server_process
from tests.support.transcripts import append, claude_file, user

pytestmark = on_both_databases


@pytest.fixture
def api(api):
    set_client(api, "Acme")
    set_client(api, "Bolt")
    work(api, "a", "acme/api", "10:00", "12:00", title="Fix the login")
    return api


def changes(api, number=1):
    found = api.get(f"/statements/{number}").json()["changes"]
    return [(each["before"]["minutes"], each["after"]["minutes"], each["late_minutes"]) for each in found]


def copies(api, number=1):
    return [api.get(f"/statements/{number}?format={form}").content for form in ("html", "csv")]


def test_a_closed_day_stays_through_late_syncs_rates_corrections_the_sweep_and_a_purge(api, cli, clock):
    closed = close(api, "Acme")
    assert (closed["number"], closed["status"], closed["totals"]["amounts"]) == (
        1,
        "closed",
        {"EUR": "240.00"},
    )
    sent = copies(api)
    assert changes(api) == []

    work(api, "b", "bolt/x", "11:00", "13:00")
    assert billed(api) == {"Acme": 120, "Bolt": 60}
    assert changes(api) == [(120, 90, 0)]
    set_client(api, "Acme", "200", round_to=60)
    assert "Statement 1" in correct(api, "ignore", session_id="a")["notices"][0]
    assert sheet(api, client="Acme")["rows"] == closed["rows"]
    assert "Statement 1 keeps its text" in cli("purge", "a", input="y\n").stderr
    clock.advance(days=400)
    cli("sweep", "--force")
    api.delete("/clients/Acme")
    assert sheet(api)["rows"] == closed["rows"]
    assert (changes(api), copies(api)) == ([], sent)
    assert (
        "2h 00m of the time behind this statement has expired"
        in cli("statement", "void", 1, input="n\n", exits=1).stderr
    )
    assert "has expired" in api.post("/statements/1/void").json()["notices"][0]


def test_a_new_rate_or_note_is_a_change_and_a_new_title_is_none(api):
    close(api, "Acme")
    api.patch("/sessions/a", json={"title": "Other"})
    set_client(api, "Acme", rates=[{"rate": "120.00"}, {"rate": "150", "from": "2026-12-26"}])
    assert changes(api) == []
    set_client(api, "Acme", "150")
    correct(api, "note", client="Acme", date=DAY, note="Better")
    [change] = api.get("/statements/1").json()["changes"]
    assert (change["after"]["amounts"], change["description"]) == ({"EUR": "300.00"}, "Better")


def test_late_time_is_billed_by_a_supplement_on_the_frozen_terms(api):
    close(api, "Acme")
    assert refusal(api.post("/statements/1/supplement")) == (409, "nothing_to_bill")
    work(api, "late", "acme/web", "11:30", "12:30")
    work(api, "apart", "acme/web", "12:40", "12:50")
    assert changes(api) == [(120, 160, 40)]
    set_client(api, "Acme", "999", basis="blocks")
    assert billed(api) == {"Acme": 120}
    assert "40m for 'Acme' came after statement 1" in sheet(api)["checks"][0]["message"]
    with Client(api.url) as client:
        second = client.supplement_statement(1)
        assert (second.number, second.supplements, second.totals.amounts) == (2, 1, {"EUR": "80.00"})
        assert [row.statement for row in client.timesheet().rows] == [1, 2]
        set_client(api, "Acme")
        assert changes(api) == []
        assert client.void_statement(1).notices == ["Its supplement 2 is void too."]
        assert refusal(api.post("/statements/1/supplement")) == (409, "statement_void")
        again = client.close_statement("Acme", date(2026, 12, 1), date(2026, 12, 25))
        assert (again.number, again.totals.billed_minutes) == (3, 160)
        assert [each.status for each in client.statements()] == ["closed", "void", "void"]


def test_the_sender_is_typed_once_and_a_supplement_keeps_its_statements(api, cli):
    work(api, "b", "bolt/x", "13:00", "14:00")
    days = "--from", DAY, "--to", DAY
    said = cli("statement", "close", "--client", "Acme", *days, "--sender", " Studio\n<b> & Co ").stdout
    assert "From Studio <b> & Co\n" in said
    assert b"<dt>From</dt><dd><bdi>Studio &lt;b&gt; &amp; Co</bdi>" in copies(api)[0]
    with Client(api.url) as client:
        day = date.fromisoformat(DAY)
        assert client.preview_statement("Bolt", day, day).sender == "Studio <b> & Co"
        assert client.preview_statement("Bolt", day, day, sender="").sender == ""
        assert client.close_statement("Bolt", day, day, sender="").sender == ""
        assert b"<dt>From</dt>" not in copies(api, 2)[0]
        work(api, "late", "acme/web", "15:00", "15:30")
        assert client.supplement_statement(1).sender == "Studio <b> & Co"


def test_added_time_takes_only_what_statements_have_left(api):
    work(api, "h", "hobby", "10:00", "11:00")
    close(api, "Acme")
    correct(api, "add", project="Bolt", start="10:00", end="13:00")
    assert billed(api) == {"Acme": 90, "Bolt": 90, "hobby": 0}


def test_other_terms_give_a_fresh_calculation_that_says_so(api):
    work(api, "b", "acme/api", "10:00", "10:30", person="bob")
    close(api, "Acme")
    work(api, "late", "acme/api", "14:00", "14:10")
    for query in ({"person": "bob"}, {"client": "Acme"}, {"basis": "active"}):
        assert {row.get("statement") for row in sheet(api, **query)["rows"]} == {1}
    assert billed(api, person="bob") == {"Acme": 30}
    for query in (
        {"round": 5},
        {"project": "acme/api"},
        {"gap": 5},
        {"overlap": "each"},
        {"include_estimated": True},
    ):
        found = sheet(api, **query)
        assert ({row.get("statement") for row in found["rows"]}, found["totals"]["minutes"]) == ({None}, 160)
        assert "isn't statement 1" in found["notices"][0]


def test_a_statement_covers_the_instants_of_its_own_zone(api):
    work(api, "night", "acme/api", "2026-12-23T22:00Z", "2026-12-24T00:00Z")
    assert close(api, "Acme", "2026-12-23", "2026-12-23", tz="Europe/Berlin")["totals"]["minutes"] == 60
    for zone in ("UTC", "Europe/Berlin", "America/New_York"):
        assert billed(api, tz=zone) == {"Acme": 240}
    overlapping = {"client": "Acme", "from": "2026-12-23", "to": DAY, "tz": "Asia/Tokyo"}
    assert refusal(api.post("/statements", json=overlapping)) == (409, "period_closed")


def test_closings_that_race_give_one_statement(api, serve):
    body = {"client": "Acme", "from": "2026-12-01", "to": DAY}
    with ThreadPoolExecutor(6) as pool:
        answers = pool.map(lambda each: each.post("/statements", json=body), [api, serve()] * 3)
    assert sorted(each.status_code for each in answers) == [201, *[409] * 5]
    assert len(api.get("/statements").json()["statements"]) == 1


@on_sqlite
def test_a_bad_closing_is_named_and_a_preview_stores_nothing(api):
    work(api, "f", "/home/dev/folder", "14:00", "14:10")
    for change, named in [
        ({"to": "2026-12-26"}, "past today"),
        ({"to": "2026-11-01"}, "is after"),
        ({"client": "acme"}, "Did you mean 'Acme'"),
        ({"client": "Bolt"}, "nothing to bill"),
        ({"client": "/home/dev/folder"}, "a folder"),
    ]:
        answer = api.post("/statements", json={"client": "Acme", "from": "2026-12-01", "to": DAY} | change)
        assert (answer.is_client_error, named in answer.json()["error"]) == (True, True), change
    with Client(api.url) as client:
        preview = client.preview_statement("Acme", date(2026, 12, 1), date(2026, 12, 25))
        assert (preview.status, preview.totals.billed_minutes, client.statements()) == ("preview", 120, [])
    assert refusal(api.get("/statements/1")) == (404, "statement_not_found")


@on_sqlite
def test_the_clients_copy_has_no_other_client_no_path_and_no_parallel_work(api):
    set_client(api, "Acme", "9550.5", currency="JPY")
    work(api, "b", "bolt/x", "10:00", "11:00")
    correct(api, "note", client="Acme", date=DAY, note="=<script>alert(1)</script>")
    close(api, "Acme")
    page, table = (each.decode() for each in copies(api))
    assert all(each in page for each in ("1:30", "9,550.5", "14,326 JPY", "&lt;script&gt;"))
    assert table.splitlines()[1] == "1,2026-12-25,,'=<script>alert(1)</script>,90,9550.5,14326,JPY"
    for hidden in ("olt", "/work", "acme/api", "2:00", "120", "<script", "src=", "href="):
        assert hidden not in page
    name = api.get("/statements/1?format=html").headers["content-disposition"]
    assert name == 'attachment; filename="statement-1-Acme-2026-12-25-2026-12-25.html"'


def everything(api):
    return [api.get(path).json() for path in ("/clients", "/corrections", "/statements")], copies(api)


@pytest.mark.slow
def test_billing_survives_a_kill_a_backup_and_a_copy(serve, cli, tmp_path):
    with server_process("--no-sync", "--retention-days", 0) as doomed:
        set_client(doomed, "Acme")
        correct(doomed, "add", project="Acme", start="2020-01-01T10:00Z", end="2020-01-01T11:00Z")
        close(doomed, "Acme", "2020-01-01", "2020-01-31")
        before = everything(doomed)
        doomed.process.kill()
    assert everything(serve()) == before
    cli("backup", tmp_path / "backup.db")
    cli("copy-to", tmp_path / "copy.db", "--database", tmp_path / "backup.db")
    copy = serve(database=str(tmp_path / "copy.db"))
    assert everything(copy) == before
    assert correct(copy, "ignore", project="x")["id"] == 2


def test_a_copy_into_either_database_goes_on_counting(serve, cli, database, tmp_path):
    source = serve(database=str(tmp_path / "source.db"))
    set_client(source, "Acme")
    correct(source, "add", project="Acme", start="10:00", end="11:00")
    close(source, "Acme")
    cli("copy-to", database, "--database", tmp_path / "source.db")
    api = serve()
    assert everything(api) == everything(source)
    assert correct(api, "add", project="Acme", start="12:00", end="13:00")["id"] == 2
    assert api.post("/statements/1/supplement").json()["number"] == 2


def test_a_supplement_says_what_its_own_rounding_adds(api):
    set_client(api, "Acme", round_to=50)
    close(api, "Acme")
    work(api, "late", "acme/api", "14:00", "14:05")
    for answer in (api.get("/statements/1/supplement"), api.post("/statements/1/supplement")):
        assert "bills 50m more than voiding statement 1" in answer.json()["notices"][0]


def test_time_that_another_statement_has_billed_makes_no_empty_one(api):
    close(api, "Acme")
    correct(api, "move", session_id="a", to="Bolt")
    answer = api.post("/statements", json={"client": "Bolt", "from": DAY, "to": DAY})
    assert refusal(answer) == (400, "nothing_to_bill")


def test_minutes_that_sync_has_brought_back_have_not_expired(api, cli):
    append(claude_file("old"), *(user(f"2026-08-18T10:{at:02}Z", cwd="/acme") for at in range(60)))
    set_client(api, "Acme", projects=["/acme"])
    cli("sync")
    close(api, "Acme", "2026-08-01", "2026-08-31")
    cli("sweep", "--retention-days", 100)
    assert "has expired" in api.get("/statements/1").json()["notices"][0]
    cli("sync")
    correct(api, "ignore", session_id="old")
    assert (changes(api), api.get("/statements/1").json()["notices"]) == ([(60, 0, 0)], [])


def test_another_clients_expired_work_does_not_turn_into_late_pauses(api, cli):
    def transcript(name, minutes):
        records = (user(f"2026-08-18T10:{at:02}Z", cwd=f"/{name}") for at in minutes)
        return append(claude_file(name), *records)

    transcript("acme", [*range(20), *range(40, 60)])
    others = transcript("bolt", range(10, 40))
    set_client(api, "Acme", projects=["/acme"], basis="blocks")
    cli("sync")
    assert close(api, "Acme", "2026-08-01", "2026-08-31")["totals"]["billed_minutes"] == 35
    cli("sweep", "--retention-days", 100)
    others.unlink()
    cli("sync")
    assert changes(api) == []
    assert refusal(api.post("/statements/1/supplement")) == (409, "nothing_to_bill")
    assert "has expired" in api.post("/statements/1/void").json()["notices"][0]
