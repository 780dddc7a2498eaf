import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.support.browser import forgive, wait_until_loaded
from tests.support.posting import worked
from tests.support.transcripts import append, assistant, claude_file, tool_call, tool_result, user


def test_each_kind_of_minute_has_its_own_shape_and_a_key(api, page, cli):
    append(claude_file(), user("10:00"), tool_call("10:01"), tool_result("10:09"), user("10:30"))
    cli("sync")
    page.goto(f"{api.url}/?view=timeline")
    expect(page.locator(".legend li")).to_contain_text(["You", "agent working", "running", "pause"])
    expect(page.locator(".track .acts")).to_have_count(2)
    kinds = ("acts", "worked", "running")
    assert len({page.locator(f".track .{kind}").first.bounding_box()["height"] for kind in kinds}) == 3
    expect(page.locator(".lane .label .dim")).to_have_text(["You 31m", "Agents 4m"])


def test_a_block_has_its_own_branches_and_the_latest_title(api, page, cli):
    for day in (22, 23, 24):
        append(claude_file(), assistant(f"2026-12-{day}T10:00Z", gitBranch=f"branch-{day}"))
    cli("sync")
    page.goto(f"{api.url}/?view=timeline&span=week")
    expect(page.locator(".block")).to_have_count(3)
    api.patch("/sessions/s1", json={"title": "Renamed"})
    page.locator(".block").nth(1).click()
    expect(page.locator("dialog .facts bdi")).to_have_text(["Claude Code", "branch-23"])
    expect(page.locator("dialog .name a")).to_have_text("Renamed", timeout=10_000)


def test_a_long_block_opens_at_its_heading_and_back_closes_it(api, page):
    for number in range(8):
        worked(api, f"s{number}", "10:00", "10:20")
    page.set_viewport_size({"width": 800, "height": 500})
    page.goto(api.url)
    page.get_by_role("link", name="Timeline").click()
    dialog = page.get_by_role("dialog")
    for close in (page.go_back, dialog.get_by_role("button", name="Close").click):
        page.locator(".block").click()
        expect(dialog.get_by_role("heading")).to_be_in_viewport()
        close()
        expect(dialog).to_have_count(0)
        expect(page.locator(".block")).to_be_focused()
    page.locator(".block").click()
    last = dialog.get_by_role("link").last
    last.click()
    page.go_back()
    expect(last).to_be_focused()
    expect(last).to_be_in_viewport()
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("block"))
    page.go_back()
    expect(page.locator("h1")).to_have_text("Now")


def test_a_week_with_a_clock_change_keeps_its_days_in_line(serve, page):
    api = serve(timezone="Europe/Berlin")
    for day in range(19, 26):
        offset = "+01:00" if day == 25 else "+02:00"
        worked(
            api, f"s{day}", f"2026-10-{day}T09:00{offset}", f"2026-10-{day}T09:29{offset}", project="mornings"
        )
    late = ["2026-10-25T23:50+01:00", "2026-10-26T00:10+01:00"]
    worked(api, "midnight", "2026-10-19T00:00+02:00", *late, project="night")
    worked(
        api,
        "twice",
        "2026-10-25T02:40+02:00",
        "2026-10-25T02:00+01:00",
        "2026-10-25T02:19+01:00",
        project="x",
    )
    page.goto(f"{api.url}/?view=timeline&span=week&date=2026-10-19")
    expect(page.get_by_text("Each day 00:00–24:00")).to_be_visible()
    mornings = page.locator(".lane", has_text="mornings").locator(".block")
    assert mornings.evaluate_all("all => all.map((each) => each.style.left)") == ["37.5%"] * 7
    expect(page.locator(".notice")).to_contain_text("they go back 1h 00m")
    twice = page.get_by_label(re.compile("02:40 CEST–02:20 CET"))
    assert twice.evaluate("block => parseFloat(block.style.width)") > 0


@pytest.mark.parametrize(
    ("zone", "day", "offset"),
    [
        ("Europe/Berlin", "2026-03-29", "+02:00"),
        ("America/Santiago", "2026-09-06", "-03:00"),
        ("America/Santiago", "2026-04-04", "-03:00"),
        ("Australia/Lord_Howe", "2026-04-05", "+10:30"),
    ],
)
def test_other_clock_changes_leave_noon_in_its_place(serve, page, zone, day, offset):
    api = serve(timezone=zone, retention_days=0)
    worked(api, "s", f"{day}T12:00{offset}")
    page.goto(f"{api.url}/?view=timeline&date={day}")
    expect(page.locator(".hour").first).to_have_text("12:00")
    assert page.locator(".block").evaluate("block => block.style.left") == "0%"


def test_the_focus_stays_and_the_heatmap_is_one_tab_stop(api, page):
    worked(api, "a", "10:00", "2026-12-25T11:00Z", project="one")
    worked(api, "b", "2026-12-24T10:00Z", "10:00", project="two")
    page.goto(f"{api.url}/?view=timeline")
    page.locator(".heatmap [aria-current]").press("ArrowUp")
    day = page.locator("[data-key='2026-12-24']")
    expect(page.locator(".heatmap [tabindex='0']")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".lane .label a")).to_have_text(["two"])
    expect(day).to_be_focused()
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Shift+Tab")
    expect(page.locator(".days-map").get_by_role("link", name="Agents", exact=True)).to_be_focused()

    page.get_by_role("link", name="Week", exact=True).click()
    project = page.get_by_role("link", name="one", exact=True)
    project.press("Enter")
    expect(page.locator(".lane .label a")).to_have_text(["one"])
    expect(project).to_be_focused()
    page.locator(".day", has_text="Fri").press("Enter")
    expect(page.locator("h1")).to_contain_text("Friday")
    expect(page.locator("h1")).to_be_focused()


def test_stepping_back_asks_for_the_heatmap_once_and_cancels_what_it_leaves(api, page):
    worked(api, "s", "2026-12-16T10:00Z")
    page.goto(f"{api.url}/?view=timeline")
    wait_until_loaded(page)
    cancelled = set()
    page.on("requestfailed", lambda request: cancelled.add(request.url))
    page.route(re.compile(r"reports/timeline\?from=2026-12-(?!16)"), lambda _: None)
    for _ in range(9):
        page.get_by_label("Previous day").click()
    expect(page.locator(".block")).to_have_count(1)
    assert sum("reports/days?days=545" in url for url in page.requests) == 1
    assert len(cancelled) == 8


@pytest.mark.parametrize("width", [320, 390])
def test_a_week_and_the_heatmap_work_on_a_phone(api, page, width):
    for day in range(21, 26):
        worked(
            api, f"s{day}", *(f"2026-12-{day}T{hour:02}:{at}Z" for hour in range(17) for at in ("00", "30"))
        )
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(f"{api.url}/?view=timeline&span=week")
    wait_until_loaded(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".day").evaluate_all("all => all.every((day) => day.scrollWidth <= day.clientWidth)")
    hours = [each.bounding_box() for each in page.locator(".hour:visible").all()]
    assert all(left["x"] + left["width"] < right["x"] for left, right in pairwise(hours))
    expect(page.locator(".weekdays")).to_have_text("MonTueWedThuFriSatSun")
    expect(page.locator(".heatmap-key")).to_contain_text("0m")

    day = page.locator("[data-key='2026-08-12']")
    day.scroll_into_view_if_needed()
    before = day.bounding_box()
    assert min(before["width"], before["height"]) >= 30
    day.click()
    expect(page.get_by_text("No work in this week")).to_be_attached()
    assert day.bounding_box()["x"] == before["x"]
    page.reload()
    page.locator(".heatmap").scroll_into_view_if_needed()
    expect(day).to_be_in_viewport()


@pytest.mark.parametrize("query", ["timeline&date=2026-02-30", "timesheet&date=soon", "sessions&from=1.2.26"])
def test_a_bad_date_in_the_address_is_explained(api, page, query):
    page.goto(f"{api.url}/?view={query}")
    expect(page.locator(".notice")).to_contain_text("isn't a day such as 2026-08-18")


def test_a_failed_refresh_leaves_the_chart_and_its_open_block(api, page):
    worked(api, "s", "10:00")
    page.goto(f"{api.url}/?view=timeline")
    wait_until_loaded(page)
    page.route(
        "**/reports/timeline?*", lambda route: route.fulfill(status=503, json={"error": "It is busy."})
    )
    page.locator(".block").click()
    expect(page.locator(".notice")).to_have_text("This may be out of date. It is busy.")
    expect(page.get_by_role("dialog")).to_be_visible()
    forgive(page, "503")


def test_a_swept_day_shows_its_totals_and_is_on_the_map(api, page, cli, clock):
    worked(api, "s", "10:00", "10:01", project="acme/api")
    clock.advance(days=230)
    cli("sweep")
    page.goto(f"{api.url}/?view=timeline")
    page.locator(".heatmap [data-key='2026-12-25']").click()
    expect(page.locator(".swept-days tbody tr")).to_have_text(["Fri 25 Decacme/api2m2m"])
    expect(page.locator(".stat dd").first).to_have_text("2m")
