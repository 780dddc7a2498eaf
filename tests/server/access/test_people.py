"""Whose time it is, under which name, and at whose rate."""

import pytest

from tests.support.billing import DAY, billed, close, correct, refusal, set_client, sheet, work
from tests.support.editors import beat, heartbeat
from tests.support.postgresql import execute, on_both_databases
from tests.support.posting import hook
from tests.support.server import running_server
from tests.support.transcripts import claude_session

pytestmark = on_both_databases


def rename(api, old, new):
    return api.patch(f"/people/{old}", json={"name": new})


def names(api):
    return [person["name"] for person in api.get("/people").json()["people"]]


def by_person(api):
    return {(row["person"], row["client"]): row["billed_minutes"] for row in sheet(api)["rows"]}


def test_me_is_a_name_like_any_other(api, join):
    set_client(api, "Acme")
    dana = join("dana", "admin")
    work(api, "mine", "acme/api", "08:00", "09:00")
    work(dana, "hers", "acme/api", "10:00", "10:30")
    assert billed(dana, person="me") == {"Acme": 60}
    assert correct(dana, "ignore", project="acme/api", person="me")["person"] == "me"
    assert by_person(api) == {("dana", "Acme"): 30}


def test_a_rename_takes_everything_along_and_what_comes_later(api, ana, cli, database):
    set_client(
        api, "Acme", projects=["~/work/*", "/work/*"], rates=[{"rate": "60"}, {"rate": "90", "person": "ana"}]
    )
    claude_session("s", "08:00")
    collect = "sync", "--to", api.url, "--token", ana.token, "--person", "ana", "--json"
    cli(*collect)
    beat(ana, heartbeat("09:00"))
    correct(ana, "add", project="Acme", start="10:00", end="11:00")
    ana.post("/editor-time/purge", json={"project": "me/gone"})
    hook(ana, "live", "UserPromptSubmit")
    copy = api.get(f"/statements/{close(api, 'Acme')['id']}?format=html").text
    before = sheet(api)["totals"]

    assert rename(api, "ana", "anna").json()["name"] == "anna"
    assert (names(api), sheet(api)["totals"], list(by_person(api))) == (["anna"], before, [("anna", "Acme")])
    assert (api.get("/statements/1").json()["changes"], api.get("/statements/1?format=html").text) == (
        [],
        copy,
    )
    assert api.get("/clients").json()["clients"][0]["rates"][1] == {"rate": "90", "person": "anna"}
    assert cli(*collect).json["files"] == 0
    hook(ana, "live", "Stop")
    for table in ("sessions", "corrections", "editor_places", "machines", "checkpoints", "tokens"):
        assert {person for (person,) in execute(database, f"SELECT person FROM {table}")} == {"anna"}

    work(api, "later", "acme/api", "12:00", "12:10", person="ana")
    assert api.get("/sessions/later").json()["person"] == "anna"
    assert refusal(api.post("/tokens", json={"person": "ana"})) == (409, "former_name")
    assert (rename(api, "anna", "ana").status_code, names(api)) == (200, ["ana"])


def test_a_merge_revokes_the_old_tokens_and_bills_no_minute_again(api, ana, bob):
    for name in ("Acme", "Beta"):
        set_client(api, name)
    work(ana, "a", "acme/api", "10:00", "11:00")
    work(bob, "b", "beta/web", "10:30", "11:30")
    close(api, "Acme")
    rename(api, "ana", "bob").raise_for_status()
    assert [each.get("/corrections").status_code for each in (ana, bob)] == [401, 200]
    assert by_person(api) == {("bob", "Acme"): 60, ("bob", "Beta"): 30}


def test_a_merge_keeps_both_peoples_totals_and_held_minutes(api, cli, clock):
    set_client(api, "Acme")
    work(api, "a", "hobby", "10:00", "11:00", person="ana")
    work(api, "b", "acme/api", "12:00", "12:30", person="bob")
    clock.advance(days=200)
    assert cli("sweep", "--json").json["deleted"] == 60
    cli("person", "rename", "ana", "bob")
    his_day = f"/reports/totals?from={DAY}&to={DAY}&person=bob"
    assert (api.get(his_day).json()["totals"]["focus_minutes"], billed(api)) == (90, {"Acme": 30})
    close(api, "Acme")
    assert cli("sweep", "--json").json["deleted"] == 30
    assert api.get(his_day).json()["totals"]["focus_minutes"] == 90


def test_a_restore_undoes_no_rename(settings, clock, cli, tmp_path):
    with running_server(settings, clock) as api:
        set_client(api, "Acme")
        work(api, "a", "acme/api", "10:00", "11:00")
        cli("backup", tmp_path / "old.db")
        rename(api, "me", "dana").raise_for_status()
        close(api, "Acme")
    cli("restore", tmp_path / "old.db", "--yes")
    with running_server(settings, clock) as api:
        assert (names(api), api.get("/statements/1").json()["changes"]) == (["dana"], [])


def test_a_restore_makes_renames_in_their_order(settings, clock, cli, tmp_path):
    with running_server(settings, clock) as api:
        for person in ("ana", "bob"):
            work(api, person, "acme/api", "10:00", "11:00", person=person)
            api.post("/tokens", json={"person": person}).raise_for_status()
        cli("backup", tmp_path / "old.db")
        for old, new in (("ana", "bob"), ("bob", "robert")):
            rename(api, old, new).raise_for_status()
    cli("restore", tmp_path / "old.db", "--yes")
    tokens = cli("token", "list", "--json").json["tokens"]
    assert [(token["person"], bool(token["revoked_at"])) for token in tokens] == [
        ("robert", True),
        ("robert", False),
    ]


def test_a_rename_names_what_it_cannot_do(api, ana, bob):
    assert refusal(rename(api, "anna", "x")) == (404, "person_not_found")
    assert refusal(rename(api, "ana", "Bob")) == (409, "similar_person")
    assert refusal(rename(ana, "ana", "x")) == (403, "admins_only")
    assert rename(api, "ana", "Ana").status_code == 200


def test_the_first_token_offers_the_time_so_far(api, cli):
    claude_session("s", "08:00")
    cli("sync")
    made = cli("token", "create", "--person", "dana", "--role", "admin")
    assert "`minutebook person rename me dana`" in made.stderr
    cli("person", "rename", "me", "dana")
    claude_session("later", "09:00")
    cli("sync")
    [dana] = cli("person", "list", "--json").json["people"]
    assert (dana["name"], len(dana["machines"]), by_person(api)) == ("dana", 1, {("dana", "/work/api"): 2})
    assert api.as_holder_of(made.stdout.strip()).get("/dashboard/setup").json()["people"] == []


def test_a_calendar_token_makes_no_person_and_opens_the_only_ones_feed(api, join):
    work(api, "a", "acme/api", "10:00", "11:00")
    feed = f"/calendar.ics?token={join('dana', 'calendar').token}"
    assert ("acme/api" in api.get(feed).text, api.get("/dashboard/setup").json()["people"]) == (True, [])
    bob = join("bob")
    assert ("acme/api" in api.get(feed).text, api.get("/dashboard/setup").json()["people"]) == (
        False,
        ["bob", "me"],
    )
    api.delete(f"/tokens/{bob.token_id}")
    assert api.get("/dashboard/setup").json()["people"] == []


@pytest.mark.parametrize("betas", ["/beta/*", "/beta/clone"])
def test_no_later_folder_takes_an_admins_move_from_its_client(api, ana, betas):
    set_client(api, "Acme", projects=["shop/*"])
    set_client(api, "Beta", projects=[betas])
    work(ana, "a", "hobby", "10:00", "11:00")
    correct(api, "move", session_id="a", to="shop/web")
    ana.post(
        "/sessions", json={"id": "clone", "cwd": "/beta/clone", "project": "shop/web"}
    ).raise_for_status()
    assert billed(api) == {"Acme": 60}
    set_client(api, "Beta", projects=["shop/web"])
    assert billed(api) == {"Beta": 60}


def test_a_session_cannot_join_another_persons_group(api, ana, bob):
    for member, session_id in ((ana, "a"), (bob, "b")):
        work(member, session_id, "acme/api", "10:00", "10:01")
    groups = "/workspaces/%2Fwork%2Facme%2Fapi/session-groups"
    hers = ana.post(groups, json={"name": "Review", "color": "red"}).json()["group"]
    assert hers["person"] == "ana"
    assert refusal(api.patch("/session/b/organization", json={"groupId": hers["id"]})) == (
        400,
        "anothers_group",
    )


def test_each_person_is_billed_at_their_own_rate(api, ana, bob, cli):
    cli("client", "set", "Acme", "--project", "acme/*", "--currency", "EUR", "--rate", 60)
    cli("client", "set", "Acme", "--rate", 120, "--person", "Ana")
    cli("client", "set", "Acme", "--rate", 70, "--from", DAY)
    cli("client", "set", "Acme", "--rate", 90, "--person", "bob", "--from", DAY)
    for member in (ana, bob):
        for day in ("2026-12-24", DAY):
            work(member, f"{member.token_id}-{day}", "acme/api", f"{day}T10:00Z", f"{day}T11:00Z")
    lines = cli("timesheet", "--by", "person", "--format", "csv").stdout.splitlines()
    assert lines[1:] == ["Acme,ana,120,120,240.00,EUR", "Acme,bob,120,120,150.00,EUR"]
    assert "240.00 EUR" in cli("timesheet", "--by", "person").stdout
    assert "240" not in ana.get("/reports/timesheet?by=person").text

    cli("client", "set", "Acme", "--rate", 1, "--person", "bne")
    assert len(cli("client", "set", "Acme", "--person", "bne", "--drop-rates", "--json").json["rates"]) == 4

    closed = close(api, "Acme", "2026-12-01")
    assert [each["totals"]["amounts"]["EUR"] for each in closed["people"]] == ["240.00", "150.00"]
    assert "240.00" in api.get("/statements/1?format=html").text.partition("By person")[2]
    work(bob, "late", "acme/api", "14:00", "15:00")
    assert api.post("/statements/1/supplement").json()["amounts_due"] == {"EUR": "90.00"}
