"""A wait that was archived by mistake, and a turn that fails."""

import pytest
from playwright.sync_api import expect

from tests.support.posting import hook, turn, worked


@pytest.fixture
def archived_wait(api, page):
    worked(api, "s", "10:00", title="Busy")
    hook(api, "s", "UserPromptSubmit", turn_id="t")
    hook(api, "s", "PermissionRequest", turn_id="t")
    page.goto(f"{api.url}/?view=sessions")
    expect(page).to_have_title("(1) Minutebook")
    page.get_by_label("Archive Busy").click()
    expect(page).to_have_title("Minutebook")


def test_a_session_that_is_archived_while_it_waits_shows_when_it_asks_again(archived_wait, api, page, clock):
    for event in ("PostToolUse", "PermissionRequest"):
        clock.advance(ms=500)
        hook(api, "s", event, turn_id="t")
    expect(page).to_have_title("(1) Minutebook")
    clock.advance(ms=500)
    hook(api, "s", "Stop", turn_id="t")
    assert not api.get("/session/s/status").json()["hasActivePrompt"]


def test_a_waiting_session_that_is_archived_waits_again_after_undo(archived_wait, page):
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
