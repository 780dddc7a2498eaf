"""Messages within reach, figures with their labels, and a token that is entered at a bad time."""

from playwright.sync_api import expect

from tests.support.billing import correct, set_client, work
from tests.support.browser import forgive, wait_until_loaded
from tests.support.clock import stamp
from tests.support.posting import hook, worked


def spend(api, session_id, time, model, **fields):
    worked(api, session_id, time, **fields)
    usage = {"id": "r", "model": model, "input_tokens": 1_234_567}
    api.post(f"/sessions/{session_id}/activity", json={"events": [{"ts": stamp(time), "usage": usage}]})


def test_a_correction_from_a_block_can_be_undone_while_that_is_open(api, page):
    work(api, "a", "acme/api", "10:00", "10:30")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(f"{api.url}/?view=timeline")
    page.locator(".block").click()
    page.get_by_role("button", name="Correct this block").click()
    page.get_by_label("Ignore it").check()
    page.get_by_role("button", name="Correct", exact=True).click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("dialog .toast")).to_have_text("Undone.")


def test_a_token_that_is_entered_while_the_server_is_down_opens_every_tab_later(serve, page):
    api = serve(token="secret")
    other = page.context.new_page()
    for tab in (other, page):
        tab.goto(api.url)
        expect(tab.get_by_label("Token")).to_be_visible()
    page.route("**/health", lambda route: route.abort())
    page.get_by_label("Token").fill("secret")
    page.get_by_role("button", name="Open").click()
    expect(page.locator(".banner")).to_contain_text("Offline")
    expect(page.get_by_text("refused")).to_have_count(0)
    page.unroute("**/health")
    for tab in (page, other):
        expect(tab.get_by_role("heading", name="Now")).to_be_visible()
    forgive(page, "ERR_FAILED")


def test_the_heatmap_marks_a_call_and_work_that_has_just_arrived(api, page):
    correct(api, "add", project="Acme", start="2026-12-01T10:00Z", end="2026-12-01T11:00Z")
    page.goto(f"{api.url}/?view=timeline")
    expect(page.get_by_label("Tue 1 Dec: You 1h 00m")).to_have_css("--level", "1")
    worked(api, "a", "10:00")
    expect(page.locator(".days-map h2")).to_contain_text("You 1h 01m on 2 days")


def test_a_tap_on_the_heatmap_shows_that_date_on_a_phone(api, page):
    for number in range(6):
        work(api, f"s{number}", f"acme/{number}", "10:00", "10:05")
    page.set_viewport_size({"width": 390, "height": 600})
    page.goto(f"{api.url}/?view=timeline")
    page.get_by_label("Thu 24 Dec: no work").click()
    expect(page.get_by_role("heading", name="24 December")).to_be_in_viewport()


def test_usage_marks_unpriced_days_and_names_its_sessions_and_filters(api, page):
    spend(api, "a", "10:00", "claude-sonnet-4-5", project="acme/api", agent="claude", title="Done.")
    spend(api, "b", "2026-12-22T10:00Z", "no-such-model", project="acme/web")
    page.goto(f"{api.url}/?view=usage")
    expect(page.locator(".columns .unpriced")).to_have_count(1)
    expect(page.locator(".by-key .tabs a").first).to_have_text("Project")
    page.goto(f"{api.url}/?view=usage&by=session&project=acme/api")
    expect(page.locator(".usage .facts bdi")).to_have_text(["acme/api", "Claude Code", "Fri 25 Dec"])
    expect(page.locator("td.on-narrow")).to_have_text("1,234,567")
    expect(page.get_by_label("Remove the filter acme/api")).to_be_visible()
    page.goto(f"{api.url}/?view=usage&project=none")
    expect(page.get_by_text("No work that matches the filters")).to_be_visible()


def test_an_export_waits_for_its_persons_sheet_and_has_their_name(api, page):
    set_client(api, "Acme")
    for person in ("ana", "bob"):
        work(api, person, "acme/api", "10:00", "10:30", person=person)
    page.goto(f"{api.url}/?view=timesheet&date=2026-12-02&person=ana")
    wait_until_loaded(page)
    held = []
    page.route("**/timesheet?*person=bob", lambda route: held.append(route))
    page.get_by_label("Person").select_option("bob")
    expect(page.get_by_role("button", name="Toggl CSV")).to_be_disabled()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV", exact=True).click()
    assert "-bob-" in download.value.suggested_filename
    expect(page.get_by_role("link", name="Clients")).to_have_attribute(
        "href", "?view=clients&date=2026-12-02&person=bob"
    )
    held[0].continue_()


def test_the_old_name_comes_back_after_a_save_that_half_failed(api, page):
    worked(api, "a", "10:00", title="Old")
    page.goto(f"{api.url}/?view=sessions")
    page.get_by_label("Edit Old").click()
    page.route("**/organization", lambda route: route.abort())
    page.get_by_label("Name").fill("New")
    page.get_by_label("Group, new or existing").fill("G")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".problem")).to_contain_text("doesn't answer")
    page.get_by_label("Name").fill("Old")
    page.get_by_label("Group, new or existing").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("dialog")).to_have_count(0)
    assert api.get("/sessions/a").json()["title"] == "Old"
    forgive(page, "ERR_FAILED")


def test_tokens_come_with_their_warnings(serve, page):
    api = serve(token="write", read_token="read")
    for role in ("member", "calendar"):
        api.post("/tokens", json={"person": "ana", "role": role})
    page.add_init_script("localStorage.token = 'write'")
    page.goto(f"{api.url}/?view=timesheet")
    expect(page.get_by_text("Make a calendar token under People")).to_be_visible()
    expect(page.get_by_label("The calendar's address")).to_have_count(0)
    page.goto(f"{api.url}/?view=people")
    page.get_by_label("Revoke token 1 of ana").click()
    page.get_by_label("Also their 1 other token").check()
    page.locator("dialog").get_by_role("button", name="Revoke").click()
    expect(page.locator("dialog")).to_have_count(0)
    assert all(token["revoked_at"] for token in api.get("/tokens").json()["tokens"])


def test_a_waiting_row_and_status_show_the_folder_and_the_branch(api, page, cli):
    worked(api, "a", "17:59", project="acme/api", branch="fix-it")
    hook(api, "a", "PermissionRequest")
    page.goto(api.url)
    expect(page.locator(".session .facts")).to_contain_text("acme/api/work/apifix-it")
    assert "acme/api  fix-it" in cli("status", "--url", api.url).stdout
    worked(api, "b", "17:59", cwd="/work/two", project="acme/api")
    hook(api, "b", "PermissionRequest", cwd="/work/two")
    assert "/work/api  fix-it" in cli("status", "--url", api.url).stdout
