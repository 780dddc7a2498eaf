"""What the page tells, offers and leaves out, so that nobody has to guess."""

import pytest
from playwright.sync_api import expect

from tests.support.billing import correct, set_client, work
from tests.support.browser import forgive
from tests.support.posting import API, worked


def test_a_search_finds_an_agent_and_says_when_archived_sessions_match(api, page):
    worked(api, "a", "10:00", agent="claude", title="Kept")
    worked(api, "b", "10:00", agent="claude", title="Put away")
    worked(api, "c", "10:00", agent="my-bot", title="Posted")
    api.post("/sessions/archive", json={"sessionIds": ["b"]})
    page.goto(f"{api.url}/?view=sessions&q=Claude Code")
    expect(page.locator(".session .name")).to_have_text(["Kept"])
    page.get_by_role("link", name="Archived sessions match too").click()
    expect(page.locator(".session .name")).to_have_text(["Put away"])
    page.goto(f"{api.url}/?view=sessions")
    page.get_by_label("Agent").select_option("my-bot")
    expect(page.locator(".session .name")).to_have_text(["Posted"])


def test_a_group_is_renamed_and_is_on_its_sessions_page(api, page):
    worked(api, "a", "10:00")
    group = api.post(f"{API}/session-groups", json={"name": "Old", "color": "red"}).json()["group"]["id"]
    api.patch("/session/a/organization", json={"groupId": group})
    page.goto(f"{api.url}/?view=sessions&group={group}")
    page.get_by_role("button", name="Rename this group").click()
    page.get_by_label("Name", exact=True).fill("New")
    page.keyboard.press("Enter")
    expect(page.locator(".session .group")).to_have_text("New")
    page.get_by_role("link", name="Session a").click()
    expect(page.locator(".heading .group")).to_have_text("New")


def test_an_ignored_session_is_marked_in_its_block(api, page):
    for name in "abc":
        work(api, name, "acme/api", "10:00", "10:30")
    correct(api, "ignore", session_id="a")
    correct(api, "ignore", session_id="b", start="10:00", end="10:10")
    page.goto(f"{api.url}/?view=timeline")
    page.locator(".block").click()
    expect(page.locator(".parts .tag")).to_have_text(["Ignored", "10m ignored"])


def test_pin_is_not_offered_where_it_would_be_refused(serve, page):
    api = serve(untrusted_workspaces=("/shut",))
    for name in ("open", "shut", "deleted"):
        worked(api, name, "10:00", cwd=f"/{name}", title=name)
    api.post("/sessions/delete", json={"sessionIds": ["deleted"]})
    page.goto(f"{api.url}/?view=sessions")
    expect(page.locator(".session")).to_have_count(2)
    expect(page.locator("[data-action=pin]")).to_have_attribute("aria-label", "Pin open")
    for name in ("shut", "deleted"):
        page.goto(f"{api.url}/?view=session&id={name}")
        expect(page.locator(".details")).to_be_visible()
        expect(page.locator("[data-action=pin]")).to_have_count(0)


@pytest.mark.parametrize("way_back", ["Hours", "Timesheet"])
def test_clients_and_back_keeps_the_month(api, page, way_back):
    page.goto(f"{api.url}/?view=timesheet&date=2026-11-02")
    for name in ("Clients", way_back):
        page.get_by_role("link", name=name, exact=True).click()
    expect(page.get_by_role("heading", name="November 2026")).to_be_visible()


def test_kimais_file_comes_with_the_name_that_it_changed(api, page):
    set_client(api, "Müller=株", projects=["acme/*"])
    work(api, "a", "acme/api", "10:00", "10:30", person="ana@example.com")
    page.goto(f"{api.url}/?view=timesheet")
    with page.expect_download():
        page.get_by_role("button", name="Kimai CSV").click()
    expect(page.locator("dialog")).to_contain_text("so the file has 'Müller_株'")


def test_a_refusal_calls_a_field_by_its_label(api, page):
    work(api, "a", "acme/api", "10:00", "10:30")
    page.goto(f"{api.url}/?view=timesheet")
    page.locator(".day-toggle").click()
    page.get_by_role("button", name="Describe").click()
    page.get_by_label("Description").fill(" ")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".problem")).to_have_text("A day's note needs “Description”.")
    forgive(page, "400")


@pytest.mark.parametrize("view", ["timeline", "usage"])
def test_a_first_run_is_explained(serve, page, view):
    page.goto(f"{serve(syncs=True).url}/?view={view}")
    expect(page.locator(".first-run")).to_contain_text("No transcripts were found")


def test_now_says_that_a_wait_needs_hooks(api, page):
    worked(api, "a", "10:00", agent="codex")
    page.goto(api.url)
    expect(page.locator(".empty")).to_contain_text("Without hooks, only Claude Code shows that it waits.")


def test_a_zone_without_a_name_is_explained(serve, page, monkeypatch):
    def refuse():
        raise LookupError

    monkeypatch.setattr("tzlocal.get_localzone", refuse)
    page.goto(serve(timezone=None).url)
    expect(page.locator("main")).to_contain_text("has no IANA name. Set timezone")
    forgive(page, "400")


def test_a_zone_that_the_browser_does_not_know_is_explained(api, page):
    setup = api.get("/dashboard/setup").json()
    page.route("**/dashboard/setup", lambda route: route.fulfill(json=setup | {"timezone": "local"}))
    page.goto(api.url)
    expect(page.locator("main")).to_contain_text("doesn't know the server's time zone, “local”")


def test_a_heatmap_of_several_years_has_the_years(serve, page):
    api = serve(retention_days=0)
    worked(api, "a", "2024-06-01T10:00Z")
    page.goto(f"{api.url}/?view=timeline")
    expect(page.locator(".heatmap .month", has_text="202")).to_have_text(["2025", "2026"])


def test_the_token_form_has_no_message_or_dialog_over_it(serve, page):
    api = serve(token="write")
    worked(api, "a", "10:00", person="ana")
    made = api.post("/tokens", json={"person": "ana"}).json()
    page.add_init_script(f"localStorage.token = '{made['token']}'")
    page.goto(f"{api.url}/?view=sessions")
    for action in ("pin", "edit"):
        page.locator(f"[data-action={action}]").click()
        expect(page.locator(".toast")).to_be_visible()
    expect(page.locator("dialog")).to_be_visible()
    api.delete(f"/tokens/{made['id']}")
    expect(page.get_by_text("This server needs a token")).to_be_visible()
    assert page.locator("dialog, .toast").count() == 0
    forgive(page, "401")


def test_revoking_ones_own_admin_token_warns(serve, page):
    api = serve(token="write")
    made = api.post("/tokens", json={"person": "ana", "role": "admin"}).json()
    page.add_init_script(f"localStorage.token = '{made['token']}'")
    page.goto(f"{api.url}/?view=people")
    page.get_by_label("Revoke token 1 of ana").click()
    expect(page.locator("dialog")).to_contain_text("This is your own")
