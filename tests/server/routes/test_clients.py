"""Stored clients, their rates, and the projects that go to them."""

from datetime import date
from decimal import Decimal

import pytest

from minutebook.client import Client
from minutebook.config.settings import ClientSettings
from minutebook.models import ClientTerms, Rate
from tests.support.billing import billed, close, refusal, set_client, sheet, work
from tests.support.postgresql import on_both_databases, on_sqlite

pytestmark = on_both_databases


def test_a_new_rate_prices_only_the_days_from_its_date(api):
    for day in (23, 24, 25):
        work(api, f"s{day}", "acme/api", f"2026-12-{day}T10:00Z", f"2026-12-{day}T11:00Z")
    rates = [Rate(Decimal("95.5"), date(2026, 12, 25)), Rate(Decimal(80), date(2026, 12, 24))]
    with Client(api.url) as client:
        client.set_client("A/B & Söhne", ClientTerms(projects=["acme/*"], currency="eur", rates=rates))
        found = client.timesheet()
        assert [(row.rate, row.amount) for row in found.rows] == [
            (None, None),
            ("80", "80.00"),
            ("95.5", "95.50"),
        ]
        assert found.totals.amounts == {"EUR": "175.50"}
        assert [(each.name, each.client, each.minutes) for each in client.projects()] == [
            ("acme/api", "A/B & Söhne", 180)
        ]
        assert client.remove_client("A/B & Söhne").rates == rates[::-1]
        assert client.clients() == []


@on_sqlite
def test_each_row_is_rounded_to_its_currencys_own_unit(api):
    work(api, "s", "acme/api", "10:00", "10:01")
    for currency, amount in (("JPY", "167.00"), ("EUR", "166.67"), ("KWD", "166.667"), ("Shells", "166.67")):
        set_client(api, "Acme", "10000", currency=currency)
        assert sheet(api)["totals"]["amounts"] == {currency: amount}


def test_a_stored_client_takes_over_from_the_settings(serve):
    api = serve(clients={"Acme": ClientSettings(("acme/*",), rate=Decimal(60))})
    work(api, "s", "acme/api", "10:00", "11:00")
    assert refusal(api.delete("/clients/Acme")) == (409, "client_in_config")
    assert set_client(api, "Acme")["hides_config"]
    assert sheet(api)["rows"][0]["amount"] == "120.00"
    api.delete("/clients/Acme").raise_for_status()
    assert sheet(api)["rows"][0]["amount"] == "60.00"
    assert [each["source"] for each in api.get("/clients").json()["clients"]] == ["config"]


def test_paying_clients_are_marked_and_have_their_own_totals(api):
    for hour, project in enumerate(["a-hobby", "free/x", "norate/x", "zed/x"], 10):
        work(api, f"s{hour}", project, f"{hour}:00", f"{hour}:10")
    for name, rate in (("Zed", "120"), ("Free", "0"), ("Norate", None)):
        set_client(api, name, rate)
    found = sheet(api)
    paying = [(each["client"], each["paying"]) for each in found["clients"]]
    assert paying == [("Free", False), ("Norate", True), ("Zed", True), ("a-hobby", False)]
    assert (found["paying_totals"]["billed_minutes"], found["totals"]["billed_minutes"]) == (20, 40)


def test_a_project_of_two_clients_blocks_only_those(api):
    work(api, "s", "acme/api", "10:00", "11:00")
    work(api, "t", "other/x", "12:00", "13:00")
    set_client(api, "Acme")
    set_client(api, "Rival", projects=["*/api"])
    set_client(api, "Other")
    assert (
        billed(api, client="Other")
        == {"Other": 60}
        == {"Other": close(api, "Other")["totals"]["billed_minutes"]}
    )
    named = "'Acme' (by 'acme/*') and 'Rival' (by '*/api')"
    assert named in sheet(api)["checks"][0]["message"]
    assert named in api.get("/projects").json()["projects"][0]["problem"]
    assert named in api.get("/reports/timesheet?client=Acme").json()["error"]
    closing = api.post("/statements", json={"client": "Rival", "from": "2026-12-01", "to": "2026-12-25"})
    assert refusal(closing) == (400, "ambiguous_client")


@on_sqlite
@pytest.mark.parametrize(
    ("name", "terms", "named"),
    [
        ("A", {"rates": [{"rate": "-1"}]}, "from 0"),
        ("A", {"rates": [{"rate": "NaN"}]}, "from 0"),
        ("A", {"rates": [{"rate": "1e-999999"}]}, "from 0"),
        ("A", {"rates": [{"rate": "95,50"}]}, "rate"),
        ("A", {"rates": [{"rate": "1"}, {"rate": "2"}]}, "same day"),
        ("A", {"basis": "hours"}, "basis"),
        ("A", {"round_to": 0}, "round_to"),
        ("A", {"rate": "1"}, "rate"),
        ("%20A", {}, "name"),
        ("A%00", {}, "name"),
    ],
)
def test_bad_terms_are_refused_and_change_nothing(api, name, terms, named):
    answer = api.put(f"/clients/{name}", json=terms)
    assert (answer.status_code, named in answer.json()["error"]) == (400, True)
    assert api.get("/clients").json() == {"clients": []}


def test_a_new_currency_over_old_rates_is_stored_with_a_notice_unless_strict(api):
    assert set_client(api, "Acme")["notices"] == []
    in_yen = {"currency": "JPY", "rates": [{"rate": "120"}, {"rate": "20000", "from": "2026-12-01"}]}
    assert refusal(api.put("/clients/Acme?strict=true", json=in_yen)) == (409, "mixed_currencies")
    assert api.get("/clients").json()["clients"][0]["currency"] == "EUR"

    stored = api.put("/clients/Acme", json=in_yen).raise_for_status().json()
    assert stored["currency"] == "JPY"
    assert "earlier rates would be in JPY too" in stored["notices"][0]
