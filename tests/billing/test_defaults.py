"""With only a project and a rate, the bill is the person's own time."""

import json
import random
from decimal import Decimal

import pytest

from minutebook.client import Client
from minutebook.common.clock import format_minute
from minutebook.config import paths
from minutebook.models import ClientTerms, Rate
from tests.support.billing import DAY, billed, correct, refusal, set_client, sheet, work
from tests.support.clock import minute, stamp
from tests.support.editors import BULK, beat, heartbeat, save
from tests.support.postgresql import execute, on_both_databases
from tests.support.released import THIRD_RELEASE, run_released, unpack_release
from tests.support.repositories import repository
from tests.support.transcripts import append, assistant, claude_file, user, written_at

TODAY = "--from", DAY, "--to", DAY


@pytest.fixture
def acme(cli, home):
    """Acme's repository."""
    cli("client", "set", "Acme", "--project", "acme/*", "--rate", "100", "--currency", "EUR")
    return repository(home / "acme/api", "git@example.com:acme/api.git")


def run(name, folder, start, minutes, prompts=(0,), **fields):
    """A transcript in which the agent works every minute."""
    first = minute(start) if isinstance(start, str) else start
    records = [
        (user if at in prompts else assistant)(
            format_minute(first + at), cwd=str(folder), sessionId=name, **fields
        )
        for at in range(minutes)
    ]
    written_at(append(claude_file(name), *records), format_minute(first + minutes - 1))


def timesheet(cli):
    return cli("timesheet", *TODAY, "--json").json


def amounts(cli):
    return {each["client"]: each["totals"]["amounts"].get("EUR") for each in timesheet(cli)["clients"]}


def codes(answer):
    return [check["code"] for check in answer["checks"]]


def post(api, session_id, start, end, **event):
    body = {"id": session_id, "cwd": "/work/acme/api", "project": "acme/api", "created_at": stamp(start)}
    api.post("/sessions", json=body).raise_for_status()
    events = [{"ts": format_minute(each), **event} for each in range(minute(start), minute(end))]
    api.post(f"/sessions/{session_id}/activity", json={"events": events}).raise_for_status()


def test_a_nights_run_is_left_out_with_a_notice_and_no_check(cli, acme):
    run("night", acme, "00:00", 480)
    closed = cli("statement", "close", "--client", "Acme", *TODAY, "--json").json
    assert (closed["amounts_due"], closed["checks"]) == ({"EUR": "26.67"}, [])
    assert "Left out 7h 44m of agents' work, since nobody was there." in closed["notices"]


@pytest.mark.parametrize("basis", ["active", "blocks"])
def test_on_another_basis_it_refuses_the_closing(cli, acme, basis):
    run("night", acme, "00:00", 480)
    cli("client", "set", "Acme", "--basis", basis)
    refused = cli("statement", "close", "--client", "Acme", *TODAY, exits=1).stderr
    assert "[unwatched_time] 7h 44m billed to 'Acme' was far from any prompt" in refused
    cli("client", "set", "Acme", "--rate", "0", "--always")
    assert codes(timesheet(cli)) == []


def test_headless_runs_are_nobodys_time_and_take_none_from_another_client(cli, acme, home):
    cli("client", "set", "Beta", "--project", "beta/*", "--rate", "60", "--currency", "EUR")
    beta = repository(home / "beta/web", "git@example.com:beta/web.git")
    for number in range(24):
        run(f"job{number}", acme, minute("00:00") + 15 * number, 5, entrypoint="sdk-cli")
    run("own", beta, "02:00", 60, prompts=range(0, 60, 10))
    assert cli("report", "--json").json["totals"]["focus_minutes"] == 60
    assert amounts(cli) == {"Beta": "60.00"}
    [check] = timesheet(cli)["checks"]
    assert (check["code"], check["client"]) == ("unwatched_time", "Acme")


@on_both_databases
@pytest.mark.parametrize("event", [{}, {"by": "bot"}])
def test_a_bots_posts_are_the_agents_work(api, event):
    api.put("/clients/Acme", json={"projects": ["acme/*"]})
    post(api, "bot", "06:00", "09:00", **event)
    totals = api.get("/reports/totals").json()["totals"]
    assert (totals["focus_minutes"], totals["active_minutes"], totals["block_minutes"]) == (0, 180, 180)
    assert billed(api, basis="active") == {"Acme": 180}
    assert codes(sheet(api)) == ["unwatched_time"]
    refused = api.post("/statements", json={"client": "Acme", "from": DAY, "to": DAY})
    assert refusal(refused) == (400, "nothing_to_bill")
    assert '"by": "person"' in refused.json()["error"]


@pytest.mark.parametrize("as_stored", ["UPDATE minute_marks SET driver = 3", "DELETE FROM minute_marks"])
def test_a_minute_that_was_stored_as_unknown_stays_an_act_until_a_post_tells_better(api, database, as_stored):
    post(api, "old", "06:00", "07:00")
    execute(database, as_stored)
    post(api, "old", "06:00", "09:00")
    assert billed(api) == {"acme/api": 75}
    post(api, "old", "06:00", "09:00", by="machine")
    assert billed(api) == {"acme/api": 0}


def test_saves_are_billed(cli, acme):
    save(acme / "a.py", *(format_minute(minute("06:00") + at) for at in range(0, 241, 10)))
    assert amounts(cli) == {"Acme": "401.67"}


@pytest.mark.parametrize(("basis", "expected"), [("active", 45), ("blocks", 45), ("focus", 30)])
def test_unassigned_work_takes_no_more_than_its_share_from_another_basis(api, basis, expected):
    set_client(api, "Acme", basis=basis)
    post(api, "acme", "10:00", "10:30", by="person")
    post(api, "acme", "10:30", "11:00", by="machine")
    work(api, "hobby", "hobby", "10:30", "11:00")
    assert billed(api) == {"Acme": expected, "hobby": 60 - expected}


def test_unassigned_saves_take_nothing_from_another_basis(api):
    set_client(api, "Acme")
    post(api, "acme", "10:00", "11:00", by="machine")
    beat(api, *(heartbeat(f"10:{at:02}", project="me/hobby") for at in range(60)))
    assert billed(api) == {"Acme": 60, "me/hobby": 0}


def test_nothing_after_the_present_minute_is_billed(api, clock):
    set_client(api, "Acme", projects=["acme/api"], basis="focus")
    now = clock() // 60_000
    beat(api, *(heartbeat(format_minute(now + at), project="acme/api") for at in range(-10, 121, 5)))
    assert billed(api) == {"Acme": 11}
    assert "Left out 120 minutes that are still in the future." in sheet(api)["notices"]
    clock.advance(minutes=30)
    assert billed(api) == {"Acme": 41}


@on_both_databases
def test_a_heartbeat_that_the_store_drops_says_why(api):
    api.post("/editor-time/purge", json={"project": "me/gone"})
    beats = [heartbeat(time) for time in ("10:00", "2027-03-01T10:00Z", "2025-01-01T10:00Z")]
    answers = api.post(BULK, json=[*beats, heartbeat("10:00", project="me/gone")]).json()["responses"]
    kept, ahead, old, _ = (answer["data"]["passed_over"] for answer, _ in answers)
    assert (kept, "ahead" in ahead, "retention" in old) == (None, True, True)


def test_every_way_gives_a_new_client_the_same_terms(cli, serve):
    append(paths.config_file(), b'[clients.D]\nrate = 100\ncurrency = " eur"\nticket_keys = ["acme-"]\n')
    cli("client", "set", "A", "--rate", "100", "--currency", "eur", "--ticket-key", "acme-")
    api = serve()
    api.put("/clients/B", json={"rates": [{"rate": "100"}], "currency": "eur", "ticket_keys": ["acme-"]})
    with Client(api.url) as client:
        client.set_client("C", ClientTerms(rates=[Rate(Decimal(100))], currency="eur", ticket_keys=["acme-"]))
    everyone = cli("client", "list", "--json").json["clients"]
    assert [(each["basis"], each["currency"], each["ticket_keys"]) for each in everyone] == [
        ("focus", "EUR", ["ACME"])
    ] * 4
    assert len({each["version"] for each in everyone}) == 1


def test_a_bad_client_in_the_settings_is_named(cli):
    append(paths.config_file(), b"[clients.Acme]\nrate = 1.500\n")
    assert (
        "The client 'Acme' in `config.toml`: 1.500 may mean 1500 or 1.50" in cli("timesheet", exits=1).stderr
    )


def test_a_new_rate_says_how_to_correct_the_earlier_days(cli, acme):
    assert "`--always`" in cli("client", "set", "Acme", "--rate", "95").stderr
    assert cli("client", "set", "Acme", "--rate", "95", "--always").stderr == ""


def test_a_member_who_has_never_delivered_is_a_check(serve):
    api = serve(token="admin")
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    api.post("/tokens", json={"person": "ana"}).raise_for_status()
    api.post("/tokens", json={"person": "wall", "role": "calendar"}).raise_for_status()
    assert (codes(sheet(api)), codes(sheet(api, to="2026-12-24"))) == (["machine_behind"], [])
    correct(api, "add", project="Acme", person="ana", start="08:00", end="09:00")
    assert codes(sheet(api)) == []


@pytest.mark.parametrize(("until", "expected"), [("10:29", []), ("10:30", ["unassigned"])])
def test_unassigned_work_is_a_check_from_half_an_hour(api, until, expected):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    work(api, "h", "hobby", "10:00", until)
    assert codes(sheet(api)) == expected


@pytest.mark.parametrize("seed", range(2))
def test_a_month_goes_from_an_empty_home_to_a_statement_of_ones_own_time(cli, acme, home, clock, seed):
    dice = random.Random(seed)
    events = []
    for day in range(1, 25):
        morning = minute(f"2026-12-{day:02}T08:00Z") + dice.randrange(60)
        prompts = [0, *dice.sample(range(150), 14)]
        run(f"day{day}", acme, morning, 150, prompts)
        run(f"beside{day}", acme, morning + dice.randrange(120), 60)
        run(f"job{day}", acme, morning + dice.randrange(-300, 300), 20, entrypoint="sdk-cli")
        save(
            acme / f"{day}.py",
            *(format_minute(morning + 200 + at) for at in sorted(dice.sample(range(120), 20))),
        )
        if day % 7 == 3:
            run(f"night{day}", acme, morning + 720, 480)
            start = f"202612{day:02}T1"
            events.append(
                f"BEGIN:VEVENT\nUID:{day}\nDTSTART:{start}50000Z\nDTEND:{start}60000Z\n"
                "SUMMARY:Acme call\nEND:VEVENT\n"
            )
    calendar = append(
        home / "work.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\n{''.join(events)}END:VCALENDAR\n".encode()
    )
    cli("sync")
    clock.advance(days=8)

    cli("correct", "import", calendar, "--month", "last", input="y\n")
    you = cli("report", "--month", "last", "--json").json["totals"]
    closed = cli("statement", "close", "--client", "Acme", "--month", "last", "--json").json
    assert (closed["totals"]["billed_minutes"], closed["checks"]) == (you["focus_minutes"], [])
    assert sum(row["added_minutes"] for row in closed["rows"]) == 240
    assert you["active_minutes"] > you["focus_minutes"] / 2 > 2500


def test_the_new_defaults_change_no_earlier_statement(cli, home, tmp_path, database):
    """The third release bills a headless job, a night's run and shared time, and reads no saves."""
    append(
        paths.config_file(),
        b'retention_days = 0\n[clients.Acme]\nprojects = ["acme/*"]\nrate = 100\ncurrency = "eur"\n',
    )
    append(paths.config_file(), b'[clients.Beta]\nprojects = ["beta/*"]\nrate = 90\nbasis = "focus"\n')
    acme, beta, hobby = (
        repository(home / name, f"git@example.com:{name}.git") for name in ("acme/a", "beta/b", "me/h")
    )
    day = "2026-12-21"
    run("night", acme, f"{day}T00:00Z", 300)
    run("job", acme, f"{day}T10:20Z", 30, entrypoint="sdk-cli")
    run("own", beta, f"{day}T10:00Z", 60, prompts=(0, 10, 40))
    run("hobby", hobby, f"{day}T04:00Z", 90)
    save(beta / "a.py", f"{day}T15:00Z", f"{day}T15:10Z")
    released = unpack_release(THIRD_RELEASE, tmp_path / "released")
    for client in ("Acme", "Beta", "me/h"):
        run_released(released, "statement", "close", "--client", client, "--from", day, "--to", day)
    before = json.loads(
        run_released(released, "timesheet", "--from", day, "--to", day, "--json", "--no-sync")
    )

    after = cli("timesheet", "--from", day, "--to", day, "--json").json
    assert sum(each["editor_minutes"] for each in cli("projects", "--json").json["projects"]) == 11
    assert (after["totals"]["billed_minutes"], after["checks"]) == (before["totals"]["billed_minutes"], [])
    assert [each["changed_days"] for each in cli("statement", "list", "--json").json["statements"]] == [0] * 3

    cli("client", "set", "Acme", "--reference", "PO-1")
    assert [each["changed_days"] for each in cli("statement", "list", "--json").json["statements"]] == [0] * 3
    run("late-job", acme, f"{day}T20:00Z", 30, entrypoint="sdk-cli")
    assert cli("statement", "supplement", 1, "--json").json["totals"]["billed_minutes"] == 30

    run("late", beta, f"{day}T18:00Z", 10)
    assert cli("statement", "supplement", 2, "--no-strict", "--json").json["totals"]["billed_minutes"] == 10


def test_time_that_is_added_ahead_says_when_it_is_billed(api):
    assert correct(api, "add", project="Acme", start="17:00", end="18:00")["notices"] == []
    [notice] = correct(api, "add", project="Acme", start="19:00", end="20:00")["notices"]
    assert "bills once it has passed" in notice
