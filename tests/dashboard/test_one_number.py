"""The page shows You and Agents, and the same figure for the same thing."""

import re

from playwright.sync_api import expect

from tests.support.billing import correct, set_client, work
from tests.support.posting import worked

PHONE = {"width": 390, "height": 700}


def test_a_ticket_in_usage_leads_to_its_own_days_and_its_own_file(api, page):
    worked(api, "a", "2026-10-05T10:00Z", "2026-10-05T10:10Z", project="acme/api", branch="ACME-1")
    worked(api, "b", "10:00", "10:04", project="acme/web", branch="ACME-1")
    worked(api, "c", "12:00", project="acme/web", branch="ACME-2")
    page.goto(f"{api.url}/?view=usage&by=ticket")
    page.get_by_role("link", name="ACME-1").click()
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["11m", "5m"])
    expect(page.locator("tfoot td").first).to_have_text("16m")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    lines = download.value.path().read_text().splitlines()
    assert [line.split(",")[-2] for line in lines] == ["focus_minutes", "11", "5"]


def test_filling_a_gap_speaks_of_you_and_reaches_the_map(api, page):
    worked(api, "a", "2026-12-24T10:00Z", "2026-12-24T10:17Z", project="acme/api")
    correct(api, "add", project="acme/api", start="2026-12-22T10:00Z", end="2026-12-22T11:00Z")
    page.set_viewport_size(PHONE)
    page.goto(f"{api.url}/?view=timeline&date=2026-12-23")
    expect(page.locator(".days-map h2")).to_contain_text("You 1h 18m on 2 days")
    page.get_by_role("button", name="Add time").click()
    for label, value in {
        "Project": "acme/api",
        "Day": "2026-12-22",
        "From": "12:00",
        "Until": "13:54",
    }.items():
        page.locator("dialog").get_by_label(label).fill(value)
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator(".toast")).to_contain_text("You, on acme/api: 1h 00m → 2h 54m")
    expect(page.locator(".days-map h2")).to_contain_text("You 3h 12m on 2 days")

    # The message is still there, and the next dialog's buttons are free.
    page.get_by_role("button", name="Add time").click()
    expect(page.locator("dialog .toast")).to_be_visible()
    page.get_by_role("button", name="Cancel").click(timeout=3000)
    page.locator(".days-map").get_by_role("link", name="Agents", exact=True).click()
    expect(page.locator(".days-map h2")).to_contain_text("Agents 2m on 1 day")


def test_a_long_day_has_labels_to_its_end_and_a_short_gap_can_be_hit_on_a_phone(api, page):
    for number, time in enumerate(["01:00", "12:00", "12:17", "22:30"]):
        worked(api, f"s{number}", f"2026-12-24T{time}Z", cwd=f"/work/{number}")
    page.set_viewport_size(PHONE)
    page.goto(f"{api.url}/?view=timeline&date=2026-12-24")
    expect(page.locator(".hour").last).to_have_text("24:00")
    assert page.get_by_label("A gap of 16m").bounding_box()["width"] >= 44


def test_added_time_leads_to_its_own_correction_and_leaves_the_block_under_it_free(api, page):
    work(api, "a", "api", "10:00", "11:00")
    correct(api, "add", project="api", start="08:00", end="08:30")
    correct(api, "add", project="api", start="10:00", end="11:00", note="A call")
    page.goto(f"{api.url}/?view=timeline")
    page.locator("button.block").click(timeout=3000)
    page.get_by_role("button", name="Close").click()
    page.get_by_label(re.compile("A call")).click()
    expect(page.locator(".item[aria-current]")).to_contain_text("A call")


def test_undoing_an_archive_brings_a_hosts_wait_back(api, page):
    worked(api, "a", "10:00")
    api.post("/session", json={"sessionId": "a", "cwd": "/work/api"})
    api.put("/session/a/prompts/p", json={"state": "running"})
    api.put("/session/a/waiting", json={"permission": True})
    page.goto(f"{api.url}/?view=sessions")
    page.get_by_label("Archive Session a").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".state.waiting")).to_have_text("Needs permission")
    assert api.put("/session/a/prompts/p", json={"state": "completed"}).json()["published"]


def test_an_unused_budget_shows_an_empty_bar(api, page):
    set_client(api, "Acme", budget_hours=10)
    worked(api, "a", "2026-11-30T10:00Z", project="acme/api")
    page.goto(f"{api.url}/?view=timesheet&span=week&date=2026-11-30")
    expect(page.locator("progress")).to_have_attribute("value", "0")


def test_the_summary_is_copied_as_rich_text_too(api, page):
    worked(api, "a", "10:00", title="Login")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{api.url}/?view=timeline")
    page.get_by_role("button", name="Copy summary").click()
    expect(page.locator(".toast")).to_contain_text("Copied")
    read = "async () => (await (await navigator.clipboard.read())[0].getType('text/html')).text()"
    assert "<li>Login</li>" in page.evaluate(read)
