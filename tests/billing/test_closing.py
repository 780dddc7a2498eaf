"""A closing freezes what was previewed, and its copy tells the client nothing of other work."""

import pytest

from minutebook.client import Client
from minutebook.common.clock import format_minute
from minutebook.models import TokenTerms
from tests.support.billing import DAY, billed, close, correct, refusal, set_client, sheet, work
from tests.support.clock import minute, stamp
from tests.support.postgresql import on_both_databases

DECEMBER = {"client": "Acme", "from": "2026-12-01", "to": DAY}
CLOSE = "statement", "close", "--client", "Acme", "--from", "2026-12-01", "--to", DAY


@pytest.fixture(autouse=True)
def acme(api):
    set_client(api, "Acme", rate="100")


def preview(api, **asked):
    return api.get("/statements/preview", params=DECEMBER | asked).raise_for_status().json()


def codes(answer):
    return [check["code"] for check in answer["checks"]]


def spend(api, session_id, time, tokens):
    """A million of these tokens cost 1 USD."""
    usage = {"id": time, "model": "claude-haiku-4-5", "input_tokens": tokens}
    event = {"ts": stamp(time), "by": "person", "usage": usage}
    api.post(f"/sessions/{session_id}/activity", json={"events": [event]}).raise_for_status()


@on_both_databases
def test_a_stale_preview_closes_nothing(api):
    work(api, "a", "acme/api", "10:00", "11:00")
    seen = preview(api)["version"]
    work(api, "elsewhere", "hobby", "08:00", "08:20")
    assert preview(api, sender="Ana")["version"] == seen
    work(api, "b", "acme/api", "12:00", "13:00")
    assert refusal(api.post("/statements", json=DECEMBER | {"version": seen})) == (409, "bill_changed")
    assert api.post("/statements", json=DECEMBER | {"version": preview(api)["version"]}).status_code == 201

    work(api, "late", "acme/api", "14:00", "14:30")
    assert refusal(api.post("/statements/1/supplement", json={"version": seen})) == (409, "bill_changed")
    seen = api.get("/statements/1/supplement").json()["version"]
    assert api.post("/statements/1/supplement", json={"version": seen}).status_code == 201


def test_a_terminal_closes_only_what_it_showed(api, cli, monkeypatch):
    work(api, "a", "acme/api", "10:00", "11:00")
    monkeypatch.setattr("minutebook.cli.output.is_at_a_terminal", lambda: True)
    monkeypatch.setattr("click.confirm", lambda *_, **__: work(api, "b", "acme/api", "12:00", "13:00"))
    assert "has changed after its preview" in cli(*CLOSE, exits=1).stderr


def test_a_write_down_leaves_no_cent_over(api):
    set_client(api, "Acme", rate="100", budget_hours=1)
    work(api, "first", "acme/api", "2026-12-01T10:00Z", "2026-12-01T11:00Z")
    close(api, "Acme", "2026-12-01", "2026-12-01")
    for day in ("02", "03", "04"):
        work(api, day, "acme/api", f"2026-12-{day}T10:00Z", f"2026-12-{day}T10:20Z")
    closed = close(api, "Acme", "2026-12-02", write_down=True, strict=True)
    assert closed["extras"] == [{"text": "1h 00m over the agreed 1 hours", "amount": "-99.99"}]
    assert closed["amounts_due"] == {"EUR": "0.00"}


@on_both_databases
def test_only_a_write_down_answers_a_budget_also_in_a_supplement(api, cli):
    set_client(api, "Acme", rate="100", budget_hours=1)
    work(api, "a", "acme/api", "10:00", "11:30")
    assert (
        "[over_budget]"
        in cli(*CLOSE, "--extra", "Fee", "-5", "--pass-tokens", "--exchange-rate", 1, exits=1).stderr
    )
    assert cli(*CLOSE, "--write-down", "--json").json["amounts_due"] == {"EUR": "100.00"}

    work(api, "late", "acme/api", "14:00", "14:30")
    assert codes(api.post("/statements/1/supplement").json()) == ["over_budget"]
    assert cli("statement", "supplement", 1, "--write-down", "--server", "--url", api.url, "--json").json[
        "amounts_due"
    ] == {"EUR": "0.00"}


def test_each_hour_is_written_down_once_in_whatever_order_a_month_is_closed(api):
    set_client(api, "Acme", rate="60", budget_hours=1)
    for day in ("02", "20"):
        work(api, day, "acme/api", f"2026-12-{day}T10:00Z", f"2026-12-{day}T10:40Z")
    second = close(api, "Acme", "2026-12-16", write_down=True)
    first = close(api, "Acme", "2026-12-01", "2026-12-15", write_down=True)
    assert (first["amounts_due"], second["amounts_due"]) == ({"EUR": "40.00"}, {"EUR": "20.00"})


@on_both_databases
def test_the_server_prices_the_tokens_of_the_days_that_it_freezes(api):
    work(api, "a", "acme/api", "2026-12-02T10:00Z", "2026-12-02T11:00Z")
    work(api, "h", "hobby", "2026-12-02T12:00Z", "2026-12-02T12:10Z")
    for session_id, time in (("a", "2026-12-02T10:00Z"), ("a", "10:00"), ("h", "2026-12-02T12:00Z")):
        spend(api, session_id, time, 10_000_000)
    missing = api.post("/statements", json=DECEMBER | {"tokens": {}})
    assert "20.00 USD" in missing.json()["error"]
    assert "exchange rate" in missing.json()["error"]

    closed = close(api, "Acme", "2026-12-01", "2026-12-10", tokens={"markup": 15, "exchange_rate": "0.9"})
    assert closed["extras"] == [{"text": "AI usage", "amount": "10.35"}]
    work(api, "late", "acme/api", "2026-12-03T10:00Z", "2026-12-03T10:30Z")
    spend(api, "late", "2026-12-03T10:00Z", 2_000_000)
    with Client(api.url) as client:
        [extra] = client.preview_supplement(1, tokens=TokenTerms(exchange_rate=1)).extras
    assert str(extra.amount) == "2.00"


@on_both_databases
@pytest.mark.parametrize(
    "zones", [("Europe/Berlin", "America/Los_Angeles"), ("America/Los_Angeles", "Europe/Berlin")]
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_change_of_time_zone_leaves_no_gap_and_no_overlap(api, zones, order):
    work(api, "a", "acme/api", "2026-11-30T22:00Z", "2026-12-01T09:00Z")
    months = [("2026-11-01", "2026-11-30", zones[0]), ("2026-12-01", DAY, zones[1])]
    closed = [close(api, "Acme", first, last, tz=zone) for first, last, zone in months[::order]]
    assert sum(each["totals"]["billed_minutes"] for each in closed) == 660
    assert [each["changed_days"] for each in api.get("/statements?review=true").json()["statements"]] == [
        0,
        0,
    ]
    assert all("statement" in row for row in sheet(api, **{"from": "2026-11-01"})["rows"])


def test_a_client_without_a_rate_is_a_check_and_its_copy_has_no_blank_columns(api):
    set_client(api, "Acme", rate=None)
    work(api, "a", "acme/api", "10:00", "11:00")
    closed = close(api, "Acme", extras=[{"text": "Retainer", "amount": "500"}])
    assert codes(closed) == ["unpriced_time"]
    assert any("--sender" in notice for notice in closed["notices"])
    copy = api.get("/statements/1?format=html").text
    assert ("500.00" in copy, ">Rate<" in copy) == (True, False)


@pytest.mark.parametrize(
    "title", ["As we did for Globex", "Port it from me/hobby", "Port it from acme/secret"]
)
def test_a_title_that_tells_of_other_work_refuses_the_closing(api, title):
    set_client(api, "Globex GmbH & Co. KG", projects=["globex/*"])
    work(api, "a", "acme/api", "10:00", "11:00", title=title)
    work(api, "h", "me/hobby", "12:00", "12:10")
    work(api, "s", "acme/secret", "13:00", "13:10")
    correct(api, "ignore", project="acme/secret")
    assert codes(api.post("/statements", json=DECEMBER).json()) == ["names_another_client"]


def test_no_branch_reaches_the_copy(api):
    work(api, "a", "acme/api", "10:00", "11:00", title="Tidy up", branch="wip/they-are-idiots")
    work(api, "b", "acme/api", "12:00", "13:00", branch="ACME-7-for-the-idiots")
    close(api, "Acme")
    for form in ("html", "csv"):
        copy = api.get(f"/statements/1?format={form}").text
        assert ("Tidy up; ACME-7" in copy, "idiots" in copy) == (True, False)


@on_both_databases
def test_a_renamed_client_is_the_same_in_anothers_statement(api):
    set_client(api, "Beta")
    work(api, "a", "acme/api", "10:00", "11:00")
    work(api, "b", "beta/web", "10:00", "11:00")
    close(api, "Beta")
    api.patch("/clients/Acme", json={"name": "Acme GmbH"}).raise_for_status()
    found = api.get("/statements/1").json()
    assert (found["rows"][0]["shared_with"], found["changes"]) == (
        [{"client": "Acme GmbH", "minutes": 60}],
        [],
    )


@on_both_databases
def test_terms_and_a_new_name_are_saved_together_or_not_at_all(api):
    set_client(api, "Beta")
    assert refusal(api.put("/clients/Acme?new_name=Beta", json={"round_to": 15})) == (409, "name_taken")
    assert api.get("/clients").json()["clients"][0]["round_to"] == 1
    saved = api.put("/clients/Acme?new_name=Apex", json={"round_to": 15}).json()
    assert (saved["name"], saved["round_to"]) == ("Apex", 15)


@pytest.mark.parametrize("typed", ["1.500", "-12.000"])
def test_an_amount_that_may_have_a_thousands_mark_is_refused(cli, typed):
    assert "may mean" in cli(*CLOSE, "--extra", "Fee", typed, exits=1).stderr


def test_a_call_on_minutes_that_another_statement_has_says_why_it_bills_nothing(api):
    set_client(api, "Beta")
    work(api, "b", "beta/web", "10:00", "11:00")
    work(api, "a", "acme/api", "12:00", "13:00", title="Fix it")
    close(api, "Beta")
    added = correct(api, "add", project="Acme", start="10:00", end="10:30", note="Call")
    for answer in (added, preview(api)):
        assert any(notice.startswith("30m of added time bills nothing") for notice in answer["notices"])
    assert (preview(api)["rows"][0]["description"], billed(api)["Acme"]) == ("Fix it", 60)


def test_a_files_warnings_are_the_same_through_a_server(api, cli):
    set_client(api, "Müller 100%", projects=["mueller/*"], currency=None)
    work(api, "m", "mueller/api", "10:00", "11:00")
    local, remote = (
        cli("timesheet", "--format", "csv", "--no-sync", *flags).stderr
        for flags in ([], ["--server", "--url", api.url])
    )
    assert (local, len(local.splitlines()), "Müller 100%" in local) == (remote, 2, True)


def test_a_supplement_lists_no_changes_of_its_own(api):
    work(api, "a", "acme/api", "10:00", "11:00")
    close(api, "Acme")
    work(api, "late", "acme/api", "14:00", "14:30")
    set_client(api, "Acme", rate="150")
    api.post("/statements/1/supplement").raise_for_status()
    assert [len(api.get(f"/statements/{number}").json()["changes"]) for number in (1, 2)] == [1, 0]


def night(api, session_id, tokens):
    """A prompt at midnight, and an agent that works on until 08:00."""
    work(api, session_id, "acme/api", "00:00", "00:01")
    events = [
        {"ts": format_minute(each), "by": "machine"} for each in range(minute("00:01"), minute("08:00"))
    ]
    events[-1]["usage"] = {"id": "r", "model": "claude-haiku-4-5", "input_tokens": tokens}
    api.post(f"/sessions/{session_id}/activity", json={"events": events}).raise_for_status()


def test_a_supplement_checks_for_a_nights_run_too(api):
    work(api, "a", "acme/api", "10:00", "11:00")
    close(api, "Acme")
    night(api, "night", 0)
    assert codes(api.post("/statements/1/supplement").json()) == ["unwatched_time"]


def test_each_token_is_passed_on_once(api):
    set_client(api, "Acme", basis="focus", currency="USD")
    night(api, "first", 5_000_000)
    assert close(api, "Acme", tokens={})["extras"][0]["amount"] == "5.00"
    night(api, "late", 7_000_000)
    work(api, "prompt", "acme/api", "10:00", "10:01")
    assert api.post("/statements/1/supplement", json={"tokens": {}}).json()["extras"][0]["amount"] == "7.00"

    set_client(api, "Acme", projects=[])
    set_client(api, "Beta", projects=["acme/*"], currency="USD")
    assert close(api, "Beta", tokens={})["extras"] == []
