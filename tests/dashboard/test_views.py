import pytest
from playwright.sync_api import expect

from tests.support.browser import wait_until_loaded
from tests.support.posting import worked

VIEWS = {"Timeline": ".block", "Sessions": ".session", "Timesheet": ".account", "Now": ".session"}
HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)">'


@pytest.mark.parametrize("width", [1200, 360])
def test_every_view_of_the_demo_fits_and_asks_only_its_own_server(serve, page, width):
    api = serve(demo=True)
    page.set_viewport_size({"width": width, "height": 800})
    assert "default-src 'none'" in page.goto(api.url).headers["content-security-policy"]
    expect(page.get_by_text("Demo data")).to_be_visible()
    expect(page.locator("section > h2").first).to_contain_text("Waiting for you")
    for view, content in VIEWS.items():
        page.get_by_role("link", name=view).click()
        expect(page.locator(content).first).to_be_visible()
        assert page.url.endswith(f"?view={view.lower()}")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert [url for url in page.requests if not url.startswith(api.url)] == []


def test_a_new_store_has_honest_empty_views(api, page):
    page.goto(api.url)
    for view, text in zip(
        VIEWS,
        ("No sessions yet", "No sessions yet", "Nothing to bill", "reads no transcripts itself"),
        strict=True,
    ):
        page.get_by_role("link", name=view).click()
        expect(page.get_by_text(text)).to_be_visible()
    api.service.syncing = True
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("Reading your transcripts")


def test_names_stay_text_and_a_block_opens_by_keyboard(api, page):
    worked(api, "s", "10:00", "10:01", "10:20", title=HOSTILE, project=HOSTILE, branch=HOSTILE)
    api.post("/session", json={"cwd": "/work/api", "sessionId": "s"})
    page.goto(api.url)
    for view, content in VIEWS.items():
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(".lane" if view == "Timeline" else content).last).to_contain_text(HOSTILE)
    page.goto(f"{api.url}/?view=timeline")
    page.locator(".block").press("Enter")
    expect(page.locator("dialog .minutes span")).to_have_text(["10:00–10:02", "10:20–10:21"])
    expect(page.locator("dialog .name")).to_contain_text(HOSTILE)
    page.keyboard.press("Escape")
    # The browser hands the focus back at once, and the page again when it has gone back.
    expect(page.locator("dialog")).to_have_count(0)
    wait_until_loaded(page)
    expect(page.locator(".block")).to_be_focused()
    page.locator(".heatmap [aria-current]").press("ArrowUp")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("24 December")


def test_sessions_can_be_pinned_renamed_grouped_and_archived(api, page):
    worked(api, "old", "10:00", title="Old")
    worked(api, "new", "11:00", title="New")
    names = page.locator(".session .name")
    page.goto(f"{api.url}/?view=sessions")
    page.get_by_label("Pin Old").press("Enter")
    expect(names).to_have_text(["Old", "New"])
    expect(page.get_by_label("Pin Old")).to_be_focused()
    page.get_by_label("Edit New").click()
    page.get_by_label("Name", exact=True).fill("Renamed")
    page.get_by_label("Group, new or existing").fill("Bugs")
    page.keyboard.press("Enter")
    expect(names).to_have_text(["Old", "RenamedBugs"])
    page.locator("[data-key=group]").select_option(label="Bugs")
    page.reload()
    expect(names).to_have_text(["RenamedBugs"])
    page.get_by_label("Archive Renamed").click()
    expect(page.get_by_text("No session matches")).to_be_visible()
    page.get_by_role("link", name="Archived").click()
    expect(names).to_have_text(["RenamedBugs"])


def test_the_page_asks_for_the_token_and_uses_it_for_downloads(serve, page):
    api = serve(token="write", read_token="read")
    worked(api, "s", "10:00")
    page.goto(f"{api.url}/?view=timesheet")
    for token in ("wrong", "read"):
        expect(page.get_by_text("That token was refused.")).to_have_count(int(token == "read"))
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    assert "2026-12-25,/work/api,me,1,1,1,1" in download.value.path().read_text()
    expect(page.get_by_text("Ask an admin for a calendar token")).to_be_visible()
    page.get_by_role("link", name="Sessions").click()
    expect(page.locator(".session")).to_have_count(1)
    expect(page.locator(".actions")).to_have_count(0)
    assert ["401" in each for each in page.errors] == [True]
    page.errors.clear()


def test_a_timesheet_narrows_to_a_person_and_an_import_needs_an_email(api, page):
    for person in ("ann", "bob"):
        worked(api, person, "10:00", cwd=f"/work/{person}", person=person)
    page.goto(f"{api.url}/?view=timesheet&include_estimated=false")
    expect(page.get_by_label("Bill estimates")).not_to_be_checked()
    expect(page.locator(".account")).to_have_count(2)
    page.get_by_role("button", name="Toggl CSV").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose one person at a time")
    page.get_by_label("Person").select_option("ann")
    expect(page.locator(".account h2")).to_have_text(["/work/ann"])
    page.get_by_role("button", name="Toggl CSV").click()
    page.get_by_label("The email address of ann").fill("ann@example.com")
    with page.expect_download():
        page.keyboard.press("Enter")
    page.get_by_label("Person").select_option("bob")
    expect(page.locator(".account h2")).to_have_text(["/work/bob"])
    expect(page.get_by_label("Person").locator("option")).to_have_text(["Everyone", "ann", "bob"])
    page.get_by_role("button", name="Toggl CSV").click()
    expect(page.locator("input[name=email]:invalid")).to_be_visible()


def test_the_page_works_within_a_host(hosted, page):
    worked(hosted, "a", "10:00")
    page.goto(f"{hosted.url}?view=sessions")
    page.get_by_role("button", name="Pin Session a").click()
    expect(page.locator(".toast")).to_contain_text("Pinned")
    assert all(address.startswith(hosted.url) for address in page.requests)


def test_the_theme_switches_and_is_remembered(api, page):
    page.emulate_media(color_scheme="dark")
    page.goto(api.url)
    switch = page.get_by_role("button", name="Switch between light and dark")
    light, dark = "rgb(247, 246, 242)", "rgb(18, 21, 20)"
    expect(page.locator("html")).to_have_css("background-color", dark)
    switch.click()
    page.reload()
    expect(page.locator("html")).to_have_css("background-color", light)
    switch.click()
    expect(page.locator("html")).to_have_css("background-color", dark)
