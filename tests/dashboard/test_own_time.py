"""The person's own day: editor time, gaps and imports."""

from playwright.sync_api import expect

from tests.support.billing import billed, correct, set_client, work
from tests.support.editors import beat, heartbeat
from tests.support.imports import calendar, event


def test_a_click_on_a_gap_adds_its_time(api, page):
    beat(api, *map(heartbeat, ("09:00", "09:14", "10:00", "10:10")))
    page.goto(f"{api.url}/?view=timeline")
    expect(page.locator(".track .editor")).to_have_count(2)
    page.get_by_role("button", name="A gap of 45m, 09:15–10:00").click()
    expect(page.get_by_label("From")).to_have_value("09:15")
    page.get_by_label("Project", exact=True).fill("Acme")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator(".own-lane .label")).to_have_text("You1h 11m")
    expect(page.locator(".gap")).to_have_count(0)


def test_an_import_is_a_list_to_tick_and_can_be_undone(api, page, home):
    set_client(api, "Acme")
    meetings = [
        ("Acme <b>call</b>", "0900", "1000"),
        ("Acme party", "1100", "1200"),
        ("Review", "1400", "1430"),
    ]
    (home / "work.ics").write_text(calendar(*(event(each[1], *each) for each in meetings)))
    page.goto(f"{api.url}/?view=corrections")
    page.get_by_role("button", name="Import").click()
    page.get_by_label("File", exact=True).set_input_files(home / "work.ics")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".import-rows bdi")).to_have_text([title for title, _, _ in meetings])
    page.get_by_role("checkbox", name="Acme party").uncheck()
    page.get_by_label("Project of Review").fill("Acme")
    page.get_by_role("button", name="Add 2 rows").click()
    expect(page.locator(".toast")).to_contain_text("Added 1h 30m")
    assert billed(api) == {"Acme": 90}
    page.get_by_role("button", name="Undo import 1").first.click()
    expect(page.locator(".tag.plain")).to_have_count(2)
    assert billed(api) == {}


def test_a_week_in_two_months_is_imported_with_its_series_and_without_what_overlaps(api, page, home):
    set_client(api, "Acme")
    (home / "work.ics").write_text(
        calendar(
            event("daily", "Stand-up", "0900", "0930", "RRULE:FREQ=DAILY;COUNT=3", day="20261130"),
            event("within", "Acme chat", "0910", "0920", day="20261201"),
            event("private", "Lawyer: leaving Acme", "1500", "1600", "CLASS:PRIVATE", day="20261201"),
        )
    )
    page.goto(f"{api.url}/?view=timeline&span=week&date=2026-12-01")
    page.get_by_role("button", name="Import").click()
    page.get_by_label("File", exact=True).set_input_files(home / "work.ics")
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Project of Stand-up").first.fill("Acme")
    expect(page.get_by_text("09:10 · wholly within other added time")).to_be_visible()
    expect(page.get_by_role("checkbox", name="Lawyer")).not_to_be_checked()
    page.get_by_role("button", name="Add 3 rows").click()
    expect(page.locator(".toast")).to_contain_text("Added 1h 30m")


def test_now_shows_a_day_that_has_only_a_call(api, page):
    work(api, "a", "acme/api", "2026-12-23T10:00Z", "2026-12-23T10:30Z")
    correct(api, "add", project="acme/api", start="08:00", end="09:00")
    page.goto(f"{api.url}/?view=now")
    expect(page.locator(".stat").first).to_contain_text("You1h 00m")
    expect(page.locator(".recent-day .name")).to_have_text(["Fri 25 Dec", "Wed 23 Dec"])
