"""Budgets, extra lines, and the client's copy in its own locale."""

import re
import tomllib
from pathlib import Path

import pytest
from msgspec.structs import replace

from minutebook.billing.statements import wording
from minutebook.client import Client
from minutebook.models import Budget, ClientTerms
from minutebook.notify.notifier import Notifier, tell_of_budgets
from tests.support.billing import DAY, close, correct, refusal, set_client, sheet, work
from tests.support.postgresql import on_both_databases

DETAILS = {
    "ticket_keys": ["AB"],
    "budget_hours": 2,
    "locale": "de_DE",
    "address": "Weg 1\n<Köln>",
    "reference": "PO-7",
}


def details(client):
    return {name: client[name] for name in DETAILS}


def test_a_put_keeps_the_details_that_it_leaves_out_and_null_clears_one(api, cli):
    set_client(api, "Acme", **DETAILS | {"locale": "de-DE"})
    assert details(set_client(api, "Acme", "90")) == DETAILS
    assert details(cli("client", "set", "Acme", "--round", 6, "--json").json) == DETAILS
    with Client(api.url) as client:
        stored = client.set_client("Acme", ClientTerms(reference=None))
    assert (stored.reference, stored.locale) == (None, "de_DE")
    cleared = cli(
        "client", "set", "Acme", "--budget-hours", 0, "--ticket-key", "", "--locale", "", "--json"
    ).json
    assert [name for name, value in details(cleared).items() if value] == ["address"]
    assert refusal(api.put("/clients/Acme", json={"locale": "klingon"})) == (400, "invalid_client")
    assert "words in English" in set_client(api, "Acme", locale="fr_FR")["notices"][0]


def test_a_budget_is_that_of_the_whole_month_whatever_the_range(api, cli):
    set_client(api, "Acme", budget_hours=2)
    work(api, "a", "acme/api", "2026-12-02T10:00Z", "2026-12-02T11:00Z")
    work(api, "b", "acme/api", "10:00", "10:36")
    assert sheet(api, **{"from": DAY})["clients"][0]["budget"]["billed_minutes"] == 96
    assert "1h 36m of 2 hours in 2026-12, 80%" in cli("timesheet").stdout


def over_budget(answer):
    return [
        (each["client"], each["from"], each["to"])
        for each in answer["checks"]
        if each["code"] == "over_budget"
    ]


@on_both_databases
def test_a_month_that_passes_its_budget_is_a_check_until_that_is_answered(api, cli):
    set_client(api, "Acme", budget_hours=1.5)
    work(api, "a", "acme/api", "2026-12-02T10:00Z", "2026-12-02T11:00Z")
    work(api, "b", "acme/api", "10:00", "10:30")
    assert sheet(api)["checks"] == []
    work(api, "c", "acme/api", "11:00", "11:10")
    # The month's other days count, whatever the range and the filter.
    for asked in ({"from": DAY}, {"from": DAY, "client": "Acme", "project": "acme/api", "round": 60}):
        assert over_budget(sheet(api, **asked)) == [("Acme", DAY, DAY)]
    assert "has 1h 40m in 2026-12, which is 10m over its budget" in cli("timesheet", "--days", 1).stderr

    closing = {"client": "Acme", "from": DAY, "to": DAY, "strict": True}
    refused = api.post("/statements", json=closing)
    assert (refused.status_code, over_budget(refused.json())) == (409, [("Acme", DAY, DAY)])
    closed = api.post("/statements", json=closing | {"write_down": True})
    assert closed.json()["checks"] == []
    assert sheet(api, **{"from": DAY})["checks"] == []
    assert over_budget(sheet(api, **{"from": "2026-12-01"})) == [("Acme", "2026-12-02", "2026-12-02")]
    set_client(api, "Acme", budget_hours=2)
    assert sheet(api, **{"from": "2026-12-01"})["checks"] == []


@pytest.mark.parametrize("last", ["2026-12-25", "2026-12-31"])
def test_each_month_of_a_range_has_a_budget_of_its_own(api, last):
    set_client(api, "Acme", budget_hours=1)
    work(api, "a", "acme/api", "2026-10-30T10:00Z", "2026-10-30T10:50Z")
    work(api, "b", "acme/api", "2026-11-30T10:00Z", "2026-11-30T11:10Z")
    work(api, "c", "acme/api", "10:00", "10:40")
    found = sheet(api, **{"from": "2026-10-01", "to": last})
    assert over_budget(found) == [("Acme", "2026-11-30", "2026-11-30")]
    assert found["clients"][0]["budget"] == {
        "client": "Acme",
        "month": "2026-12",
        "hours": 1,
        "billed_minutes": 40,
    }
    preview = api.get("/statements/preview", params={"client": "Acme", "from": "2026-10-01", "to": DAY})
    assert over_budget(preview.json()) == over_budget(found)
    (budget,) = api.get("/reports/budgets?day=2026-11-01").json()["budgets"]
    assert (budget["month"], budget["billed_minutes"]) == ("2026-11", 70)


@pytest.mark.anyio
async def test_a_budget_notifies_once_at_80_and_once_at_100(settings, clock, monkeypatch):
    told = []
    for minutes in (95, 96, 100, 120, 130):
        # Each is another server's, as after a restart.
        notifier = Notifier(None, replace(settings, notify=("json://127.0.0.1",)), clock)
        monkeypatch.setattr(notifier._outboxes[0], "add", lambda message: told.append(message.text))
        await tell_of_budgets(notifier, [Budget("Acme", "2026-12", 2, minutes)], clock())
    assert told == ["Acme: 1h 36m of 2 hours in 2026-12", "Acme: 2h 00m of 2 hours in 2026-12"]


@on_both_databases
def test_extra_lines_change_no_row_and_a_supplement_inherits_none(api, cli):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00")
    words = "statement", "close", "--client", "Acme", "--days", 1, "--json"
    plain = cli(*words, "--dry-run").json
    extras = "--extra", "=Over the cap", "-20.5", "--extra", "Fee", "1000"
    preview = cli(*words, *extras, "--dry-run", "--server", "--url", api.url).json
    assert (preview["rows"], preview["totals"]) == (plain["rows"], plain["totals"])
    assert cli(*words, *extras).json["amounts_due"] == preview["amounts_due"] == {"EUR": "1099.50"}
    assert api.get("/statements/1?format=csv").text.splitlines()[1:] == [
        "1,2026-12-25,,Development,60,120.00,120.00,EUR",
        "1,,,'=Over the cap,,,-20.50,EUR",
        "1,,,Fee,,,1000.00,EUR",
    ]
    work(api, "b", "acme/api", "12:00", "12:30")
    supplement = api.post("/statements/1/supplement").json()
    assert (supplement["extras"], supplement["amounts_due"]) == ([], {"EUR": "60.00"})


def test_extra_lines_may_stand_alone_and_need_a_currency_and_its_decimals(api):
    def attempt(amount):
        body = {"client": "Acme", "from": DAY, "to": DAY, "extras": [{"text": "Fee", "amount": amount}]}
        return api.post("/statements", json=body)

    set_client(api, "Acme", currency=None)
    assert refusal(attempt("5")) == (400, "invalid_extra")
    set_client(api, "Acme", currency="JPY")
    assert {refusal(attempt(amount)) for amount in ("5.5", "NaN", "1e30")} == {(400, "invalid_extra")}
    assert attempt("5000").json()["amounts_due"] == {"JPY": "5000.00"}
    assert "5,000 JPY" in api.get("/statements/1?format=html").text
    assert api.get("/statements/1").json()["changes"] == []


@pytest.mark.parametrize(
    ("offered", "german"),
    [
        ("AI usage", "KI-Nutzung"),
        ("1h 05m over the agreed 7.5 hours", "1h 05m über den vereinbarten 7,5 Stunden"),
    ],
)
def test_the_copy_has_an_offered_line_in_its_language(api, offered, german):
    set_client(api, "Acme", **DETAILS)
    close(api, "Acme", extras=[{"text": offered, "amount": "20"}])
    assert f"<bdi>{german}</bdi>" in api.get("/statements/1?format=html").text


def test_an_extra_line_with_a_decimal_comma_is_refused_in_plain_words(cli):
    refused = cli(
        "statement", "close", "--client", "Acme", "--month", "last", "--extra", "Fee", "-4,75", exits=2
    )
    assert "such as 95.50, with a point" in refused.stderr


def test_the_copy_follows_the_clients_locale(api):
    set_client(api, "Acme", "1000", **DETAILS)
    work(api, "a", "acme/api", "10:00", "11:30")
    close(
        api,
        "Acme",
        sender="Studio",
        sender_address="Gasse 2\nBonn",
        extras=[{"text": "Nachlass", "amount": "-20"}],
    )
    copy = api.get("/statements/1?format=html").text
    text = " ".join(re.sub(r"<[^>]+>", " ", copy.partition("<body>")[2]).split())
    for part in (
        "Für Acme Weg 1 &lt;Köln&gt; Von Studio Gasse 2 Bonn Referenz PO-7",
        "25. Dezember 2026 bis",
        "Entwicklung 1:30 1,50 1.000,00 1.500,00",
        "Nachlass -20,00 EUR Gesamtbetrag 1.480,00 EUR",
    ):
        assert part in text
    correct(api, "add", project="Acme", start="2026-12-24T10:00Z", end="2026-12-24T11:00Z")
    assert close(api, "Acme", "2026-12-24", "2026-12-24")["sender_address"] == "Gasse 2\nBonn"


def test_every_language_has_every_word():
    files = Path(wording.__file__).with_name("words").iterdir()
    assert len({frozenset(tomllib.loads(file.read_text(encoding="utf-8"))) for file in files}) == 1
