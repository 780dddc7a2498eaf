"""What a new rate, a rename or a removal does to a bill."""

import pytest

from minutebook.config.settings import ClientSettings
from tests.support.billing import DAY, billed, close, correct, refusal, set_client, sheet, work
from tests.support.postgresql import on_both_databases


def rates(result):
    return [(each["rate"], each.get("from")) for each in result.json["rates"]]


def test_a_new_rate_counts_from_today_even_if_a_future_one_is_the_same(cli):
    cli("client", "set", "Acme", "--rate", "100", "--from", "2026-11-01")
    cli("client", "set", "Acme", "--rate", "120", "--from", "2027-02-01")
    assert rates(cli("client", "set", "Acme", "--rate", "120", "--json")) == [
        ("100", "2026-11-01"),
        ("120", DAY),
        ("120", "2027-02-01"),
    ]


def test_a_new_currency_does_not_relabel_the_old_rates(cli):
    cli("client", "set", "Acme", "--rate", "100", "--currency", "EUR")
    assert (
        "earlier rates would be in JPY" in cli("client", "set", "Acme", "--currency", "JPY", exits=2).stderr
    )
    changed = cli("client", "set", "Acme", "--currency", "JPY", "--rate", "9000", "--always", "--json")
    assert (changed.json["currency"], rates(changed)) == ("JPY", [("9000", None)])


@on_both_databases
def test_of_two_open_forms_the_later_is_refused(api):
    version = set_client(api, "Acme")["version"]

    def save(rate, version):
        return api.put("/clients/Acme", params={"version": version}, json={"rates": [{"rate": rate}]})

    assert save("130", version).status_code == 200
    assert refusal(save("140", version)) == refusal(save("140", "new")) == (409, "client_changed")
    assert api.get("/clients").json()["clients"][0]["rates"] == [{"rate": "130"}]


@pytest.fixture
def acme_is_closed(api):
    set_client(api, "Acme")
    set_client(api, "Beta")
    work(api, "a", "acme/api", "10:00", "11:00")
    work(api, "b", "beta/app", "10:30", "11:30")
    close(api, "Acme")


@on_both_databases
@pytest.mark.usefixtures("acme_is_closed")
def test_billed_work_is_not_offered_again_whichever_client_it_has_later(api):
    api.delete("/clients/Acme").raise_for_status()
    assert billed(api) == {"Acme": 45, "Beta": 45}
    set_client(api, "Acme GmbH", projects=["acme/*"])
    assert billed(api) == {"Acme": 45, "Beta": 45}
    work(api, "new", "acme/api", "14:00", "14:10")
    assert billed(api) == {"Acme": 45, "Acme GmbH": 10, "Beta": 45}
    api.post("/statements/1/void").raise_for_status()
    assert billed(api) == {"Acme GmbH": 55, "Beta": 45}


@on_both_databases
@pytest.mark.usefixtures("acme_is_closed")
def test_a_rename_carries_statements_notes_and_time_and_no_copy_changes(api, cli):
    day = "2026-12-24"
    correct(api, "add", project="Acme", start=f"{day}T10:00Z", end=f"{day}T11:00Z")
    work(api, "h", "hobby", f"{day}T14:00Z", f"{day}T14:10Z")
    correct(api, "move", project="hobby", to="Acme")
    correct(api, "note", client="Acme", date=day, note="Planning")
    copy = api.get("/statements/1?format=html").content

    assert cli("client", "rename", "Acme", "Acme GmbH", "--json").json["name"] == "Acme GmbH"
    assert billed(api) == {"Acme GmbH": 115, "Beta": 45}
    assert sheet(api)["rows"][0]["description"] == "Planning"
    statement = api.get("/statements/1").json()
    assert (statement["client"], statement["changes"]) == ("Acme GmbH", [])
    assert api.get("/statements/1?format=html").content == copy
    again = api.post("/statements", json={"client": "Acme GmbH", "from": DAY, "to": DAY})
    assert refusal(again) == (409, "period_closed")


def test_a_rename_is_refused_for_a_taken_name_and_for_a_client_in_the_settings(serve):
    api = serve(clients={"Config": ClientSettings(("config/*",))})
    set_client(api, "Acme")

    def rename(old, new):
        return refusal(api.patch(f"/clients/{old}", json={"name": new}))

    assert rename("Acme", "Config") == (409, "name_taken")
    assert rename("Config", "Other") == (409, "client_in_config")
    assert rename("Nobody", "Other") == (404, "client_not_found")
    assert rename("Acme", " ") == (400, "invalid_client")


def test_a_clients_own_name_beats_anothers_glob_and_a_tie(api):
    set_client(api, "Acme")
    set_client(api, "Rest", projects=["*"])
    correct(api, "add", project="Acme", start="10:00", end="11:00")
    assert billed(api) == {"Acme": 60}
    set_client(api, "Other", projects=["A*"])
    assert (billed(api, client="Acme"), sheet(api)["checks"], sheet(api)["notices"]) == ({"Acme": 60}, [], [])


@on_both_databases
def test_the_tokens_of_billed_work_stay_with_the_client_that_was_billed(api):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    usage = {"id": "r", "model": "claude-sonnet-4-5", "input_tokens": 100_000}
    api.post("/sessions/a/activity", json={"events": [{"ts": f"{DAY}T10:01Z", "usage": usage}]})
    close(api, "Acme")
    api.delete("/clients/Acme")
    set_client(api, "New", projects=["acme/*"])
    work(api, "n", "acme/api", "12:00", "12:10")
    assert {each["client"]: each["cost_usd"] for each in sheet(api)["clients"]} == {
        "Acme": "0.30",
        "New": None,
    }
    assert [row["key"] for row in api.get("/reports/usage").json()["rows"] if row["requests"]] == ["Acme"]


def test_time_that_was_added_to_a_removed_client_and_billed_is_not_unassigned(api):
    for name in ("Acme", "Beta"):
        set_client(api, name)
    correct(api, "add", project="Acme", start="12:00", end="13:00")
    work(api, "a", "acme/api", "10:00", "11:00")
    work(api, "b", "beta/api", "10:30", "11:30")
    close(api, "Acme")
    api.delete("/clients/Acme")
    set_client(api, "Acme GmbH", projects=["acme/*"])
    found = sheet(api)
    assert (found["checks"], found["unassigned_minutes"]) == ([], 0)
    assert billed(api) == {"Acme": 105, "Beta": 45}
