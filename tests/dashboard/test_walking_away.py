"""The four states, notifications, and a sync that fails."""

from playwright.sync_api import expect

from minutebook.errors import Unavailable
from tests.support.posting import SYNC, hook, worked

_RECORD_NOTIFICATIONS = """
window.shown = [];
window.Notification = new Proxy(Notification, {
  construct(_, [title, { body }]) { window.shown.push([title, body]); return {}; },
});
"""


def rows(page, section):
    return page.locator("section", has=page.get_by_role("heading", name=section)).locator(".session")


def test_now_has_four_states_each_with_how_long(api, page, clock):
    for name, event in {
        "idle": "SessionStart",
        "done": "UserPromptSubmit",
        "busy": "UserPromptSubmit",
    }.items():
        worked(api, name, "17:00", title=name)
        hook(api, name, event)
    clock.advance(minutes=10)
    hook(api, "done", "Stop")
    hook(api, "asks", "PermissionRequest", tool_name="Bash")
    clock.advance(minutes=4, ms=1000)
    page.goto(api.url)
    expect(rows(page, "Waiting for you")).to_contain_text(["Needs permission, or is runningfor 4mAgents 0m"])
    expect(rows(page, "Finished")).to_contain_text(["Your turnfor 4mAgents 1m"])
    expect(rows(page, "Running")).to_contain_text(["for 14m"])
    expect(rows(page, "Open, and idle")).to_contain_text(["for 14m"])

    hook(api, "busy", "Interrupt")
    expect(rows(page, "Open, and idle")).to_contain_text(["for under a minute", "for 14m"])


def test_on_request_the_browser_tells_of_a_wait_once(api, page, clock):
    page.context.grant_permissions(["notifications"])
    page.add_init_script(_RECORD_NOTIFICATIONS)
    worked(api, "s", "17:00", title="<b>Fix</b>", project="acme/api")
    hook(api, "s", "PermissionRequest", tool_name="apply_patch")
    clock.advance(minutes=1)
    page.goto(api.url)
    expect(rows(page, "Waiting for you")).to_have_count(1)
    assert not [url for url in page.requests if url.endswith("/notifications")]
    # As in a hidden tab, the page's own timers don't run.
    page.evaluate("() => { window.setTimeout = window.setInterval = () => 0 }")
    page.get_by_role("button", name="Notify me").click()
    with page.expect_response("**/notifications"):
        pass
    with page.expect_response("**/notifications"):
        pass
    assert page.evaluate("shown") == [["Codex needs permission", "acme/api: <b>Fix</b>"]]

    page.reload()
    for _ in range(2):
        with page.expect_response("**/notifications"):
            pass
    assert page.evaluate("shown") == []
    expect(page.get_by_role("button", name="Stop notifying")).to_be_visible()


def test_a_failing_sync_has_a_banner_until_it_works(api, page):
    api.service.intake.remember_failure(Unavailable("The store is locked."))
    page.goto(api.url)
    expect(page.locator(".banner")).to_contain_text(
        "Sync is failing, so recent work is missing. The store is locked."
    )
    api.post(SYNC, json={"machine": "m", "person": "me", "completes_sync": True}).raise_for_status()
    expect(page.locator(".banner")).to_be_hidden()


def test_now_shows_limits_only_where_there_are_readings(api, page, clock):
    worked(api, "a", "10:00")
    page.goto(api.url)
    expect(page.get_by_role("heading", name="Recent days")).to_be_visible()
    expect(page.get_by_role("heading", name="Limits")).to_have_count(0)
    limit = {"agent": "codex", "window_minutes": 300, "used_percent": 62.5}
    times = {"resets_at": "2026-12-25T19:10Z", "seen_at": "2026-12-25T17:55Z"}
    api.post("/limits", json={"limits": [limit | times]}).raise_for_status()
    page.reload()
    expect(page.locator("li:has(meter)")).to_have_text("Codex, 5 hoursResets in 1h 10mSeen 5 min ago62% used")
