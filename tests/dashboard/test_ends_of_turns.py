"""A wait that was archived by mistake, and a turn that fails."""

from playwright.sync_api import expect

from tests.support.posting import hook, turn, worked


def test_a_waiting_session_that_is_archived_waits_again_after_undo(api, page):
    worked(api, "s", "10:00", title="Busy")
    hook(api, "s", "UserPromptSubmit", turn_id="t")
    hook(api, "s", "PermissionRequest", turn_id="t")
    page.goto(f"{api.url}/?view=sessions")
    expect(page).to_have_title("(1) Minutebook")
    page.get_by_label("Archive Busy").click()
    expect(page).to_have_title("Minutebook")
    page.get_by_role("button", name="Undo").click()
    expect(page).to_have_title("(1) Minutebook")
    page.get_by_role("link", name="Now").click()
    expect(page.locator(".session")).to_contain_text("Needs permission")


def test_a_failed_turn_says_so_on_every_view(api, page, cli):
    worked(api, "s", "10:00")
    api.post("/session", json={"cwd": "/work/api", "sessionId": "s"})
    page.goto(f"{api.url}/?view=sessions")
    expect(page.locator(".session")).to_be_visible()
    turn(api, "s", "one", "error")
    expect(page.locator(".state")).to_have_text("Failed")
    for name in ("Session s", "Now"):
        page.get_by_role("link", name=name).click()
        expect(page.locator(".state")).to_have_text("Failed")
    assert cli("status", "--url", api.url, "--line").stdout == "1 failed\n"
    turn(api, "s", "two")
    expect(page.locator(".state")).to_have_text("Your turn")
