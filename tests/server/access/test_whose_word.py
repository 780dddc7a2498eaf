"""Nobody changes another's bill unseen, and a member's word gives way to an admin's."""

import pytest

from tests.server.access.conftest import ADMIN_TOKEN
from tests.support.billing import DAY, billed, close, correct, refusal, set_client, sheet, work
from tests.support.editors import beat, heartbeat
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked
from tests.support.transcripts import claude_session


@pytest.fixture(autouse=True)
def anas_hour(api, ana):
    set_client(api, "Acme")
    set_client(api, "Beta", projects=["/beta/*"])
    work(ana, "a", "acme/api", "10:00", "11:00", title="Fix the login")


def corrections(caller):
    return caller.get("/corrections").json()["corrections"]


@pytest.mark.parametrize("cwd", ["/beta", "/beta/a-clone"])
def test_nobodys_folder_moves_or_blocks_anothers_hours(api, bob, cli, cwd):
    bob.post("/sessions", json={"id": "b", "cwd": cwd, "project": "acme/api"}).raise_for_status()
    assert billed(api) == {"Acme": 60}
    assert close(api, "Acme", strict=True)["totals"]["billed_minutes"] == 60
    assert "'bob'" in " ".join(cli("doctor", "--json").json["client_problems"])


def test_projects_gives_no_client_where_people_differ(api, bob):
    worked(bob, "b", "12:00", cwd="/beta", project="acme/api")
    [project] = api.get("/projects").json()["projects"]
    assert project["client"] is None
    assert "'Acme' for 'ana', 'Beta' for 'bob'" in project["problem"]
    assert billed(api) == {"Acme": 60, "Beta": 1}


@on_both_databases
def test_a_correction_says_who_made_it_and_who_undid_it(api, ana, join):
    correct(ana, "ignore", session_id="a")
    correct(join("cleo", "admin"), "note", client="Acme", date=DAY, note="Planning")
    api.delete("/corrections/1").raise_for_status()
    assert [(each["made_by"], each["made_as"], each["undone_by"]) for each in corrections(ana)] == [
        ("ana", "member", "admin"),
        ("cleo", "admin", None),
    ]


@pytest.mark.parametrize(
    "subject", [{"session_id": "a"}, {"project": "acme/api"}, {"project": "acme/api", "person": "ana"}]
)
def test_a_member_sees_an_admins_ignore_and_can_neither_undo_it_nor_move_round_it(api, ana, bob, subject):
    correct(api, "ignore", **subject)
    assert ([each["id"] for each in corrections(ana)], corrections(bob)) == ([1], [])
    assert refusal(ana.delete("/corrections/1")) == (403, "admins_only")
    assert bob.delete("/corrections/1").status_code == 404
    moved = correct(ana, "move", session_id="a", to="acme/other")
    assert "1h 00m of this stays as an admin has decided, in correction 1." in moved["notices"]
    assert billed(api) == {}


@pytest.mark.parametrize("admin_first", [True, False])
def test_an_admins_move_and_note_hold_whichever_came_first(api, ana, admin_first):
    words = [(api, "Beta", "The admin's"), (ana, "hobby", "Ana's")]
    for caller, to, note in words if admin_first else reversed(words):
        correct(caller, "move", session_id="a", to=to)
        noted = correct(caller, "note", client="Beta", date=DAY, note=note)
    assert [(row["client"], row["description"]) for row in sheet(api)["rows"]] == [("Beta", "The admin's")]
    assert any("that note stays" in notice for notice in noted["notices"]) is admin_first


def test_a_members_ignore_still_applies_and_a_rename_binds_nobody(api, ana):
    correct(api, "move", project="acme/api", to="acme/shop")
    correct(ana, "move", session_id="a", to="hobby", start="10:00", end="10:10")
    correct(api, "move", session_id="a", to="Beta", start="10:30", end="11:00")
    correct(ana, "ignore", session_id="a", start="10:50", end="11:00")
    assert billed(api) == {"hobby": 10, "Acme": 20, "Beta": 20}


def test_a_members_added_time_applies_and_says_what_it_takes_the_place_of(api, ana):
    correct(api, "move", session_id="a", to="Beta")
    [notice] = correct(ana, "add", project="Acme", start="10:00", end="10:20")["notices"]
    assert "20m that an admin has corrected" in notice
    assert billed(api) == {"Acme": 20, "Beta": 40}


@on_both_databases
def test_an_admins_correction_outlives_a_members_purge(api, ana):
    correct(api, "ignore", session_id="a")
    correct(ana, "move", session_id="a", to="hobby")
    ana.post("/sessions/a/purge").raise_for_status()
    [kept] = corrections(api)
    assert (kept["id"], kept["session_id"], kept["session_title"], kept["session_project"]) == (
        1,
        "a",
        None,
        None,
    )


@on_both_databases
@pytest.mark.parametrize("correction", [{"kind": "ignore"}, {"kind": "move", "to": "Beta"}])
def test_a_members_purge_brings_back_none_of_the_editor_time_that_went_with_the_session(api, ana, correction):
    set_client(api, "Acme", basis="focus")
    work(ana, "other", "acme/api", "07:00", "07:01")
    key = api.post("/tokens", json={"person": "ana", "role": "editor"}).json()["token"]
    beat(api.as_holder_of(None), *map(heartbeat, ["10:10", "10:20", "14:00", "14:05"]), key=key)
    correct(api, **correction, session_id="a")
    assert billed(api)["Acme"] == 1 + 6
    ana.post("/sessions/a/purge").raise_for_status()
    assert billed(api)["Acme"] == 1 + 6
    api.delete("/corrections/1").raise_for_status()
    assert billed(api)["Acme"] == 1 + 11 + 6


@on_both_databases
@pytest.mark.parametrize("ignored", [{"session_id": "a"}, {"project": "acme/api"}])
def test_editor_time_keeps_its_project_when_the_folders_last_session_is_purged(api, ana, cli, home, ignored):
    set_client(api, "Acme", basis="focus", projects=["acme/*", "/work/acme/*"])
    key = api.post("/tokens", json={"person": "ana", "role": "editor"}).json()["token"]
    beat(api.as_holder_of(None), *map(heartbeat, ["10:10", "10:20"]), key=key)
    correct(api, "ignore", **ignored)
    ana.post("/sessions/a/purge").raise_for_status()
    assert billed(api) == {}
    api.delete("/corrections/1").raise_for_status()
    assert [row["projects"] for row in sheet(api)["rows"]] == [["acme/api"]]
    ana.post("/editor-time/purge", json={"project": "acme/api"}).raise_for_status()
    cli("backup", home / "backup.db")
    assert b"/work/acme/api" not in (home / "backup.db").read_bytes()


def test_doctor_on_a_server_names_the_people_who_differ(api, bob, cli, monkeypatch):
    worked(bob, "b", "12:00", cwd="/beta", project="acme/api")
    monkeypatch.setenv("MINUTEBOOK_USE_SERVER", "true")
    found = cli("doctor", "--json", "--url", api.url, "--token", ADMIN_TOKEN, exits=None).json
    assert "'Acme' for 'ana', 'Beta' for 'bob'" in " ".join(found["client_problems"])


def test_a_report_calls_only_the_callers_own_time_theirs(api, ana, join, cli):
    for caller, whose in ((ana, "You"), (join("cleo", "admin"), "ana")):
        printed = cli("report", "--server", "--url", api.url, "--token", caller.token, "--no-sync").stdout
        assert f"Total  {whose} 1h 00m" in printed
        for command in ("usage", "projects"):
            printed = cli(command, "--server", "--url", api.url, "--token", caller.token, "--no-sync").stdout
            assert f" {whose}  Agents" in printed


@pytest.mark.parametrize("command", ["sessions", "timesheet"])
def test_a_table_names_a_lone_colleague(api, cli, command):
    printed = cli(command, "--server", "--url", api.url, "--token", ADMIN_TOKEN).stdout
    headings, *rows = printed.splitlines()
    assert any(row[headings.index("Person") :].startswith("ana ") for row in rows)


@on_both_databases
def test_every_report_says_when_nobody_has_the_name(api, cli):
    notice = "Nobody named 'Ana' has a session or a token. Did you mean 'ana'?"
    server = "--server", "--url", api.url, "--token", ADMIN_TOKEN
    for command in ("report", "summary", "usage", "timesheet", "calendar"):
        assert notice in cli(command, *server, "--person", "Ana").stderr
    assert api.get("/reports/totals", params={"person": "Ana"}).json()["notice"] == notice

    correct(api, "add", project="Acme", person="a contractor", start="10:00", end="11:00")
    for person in ("ana", "a contractor"):
        assert api.get("/reports/totals", params={"person": person}).json().get("notice") is None


def test_a_name_in_other_letter_case_is_no_new_person(api):
    made = correct(api, "add", project="Acme", person="Ana", start="10:00", end="11:00")
    assert (made["person"], billed(api)) == ("ana", {"Acme": 60})
    assert refusal(api.post("/tokens", json={"person": "ANA"})) == (409, "similar_person")


@on_both_databases
def test_a_purge_spares_anothers_group(ana, bob):
    groups = "/workspaces/%2Fwork%2Facme%2Fapi/session-groups"
    work(bob, "b", "acme/api", "12:00", "12:01")
    bob.post(groups, json={"name": "Mine", "color": "blue"}).raise_for_status()
    bob.post("/sessions/b/purge").raise_for_status()
    ana.post("/sessions/a/purge").raise_for_status()
    work(bob, "later", "acme/api", "14:00", "14:01")
    assert [group["name"] for group in bob.get(groups).json()["groups"]] == ["Mine"]


@pytest.mark.parametrize(
    "asked",
    [
        {"kind": "move", "session_id": "a", "to": "/beta/guess"},
        {"kind": "add", "project": "/beta/guess", "start": "2026-12-25T14:00Z", "end": "2026-12-25T15:00Z"},
        {"kind": "add", "project": "Betta", "start": "2026-12-25T14:00Z", "end": "2026-12-25T15:00Z"},
        {"kind": "note", "client": "Betta", "date": DAY, "note": "A guess"},
    ],
)
def test_a_members_preview_names_no_client_that_they_never_worked_for(api, ana, asked):
    correct(api, "add", project="Beta", person="bob", start="14:00", end="15:00")
    close(api, "Beta")
    assert "Beta" not in ana.post("/corrections/preview", json=asked).raise_for_status().text


def test_a_member_sees_no_check_on_money_or_on_others_machines(api, ana, bob, cli, clock, monkeypatch):
    def codes(caller):
        return sorted(each["code"] for each in sheet(caller, to="2026-12-28")["checks"])

    set_client(api, "Acme", currency=None, projects=["acme/*", "/work/api"])
    claude_session("b", "12:00")
    monkeypatch.setenv("MINUTEBOOK_TOKEN", bob.token)
    cli("sync", "--to", api.url)
    clock.advance(days=3)
    assert (codes(api), codes(bob), codes(ana)) == (["machine_behind", "no_currency"], ["machine_behind"], [])
