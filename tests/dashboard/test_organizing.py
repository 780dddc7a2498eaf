"""Changing sessions from the page, and the token that it takes."""

from playwright.sync_api import expect

from tests.support.browser import forgive
from tests.support.posting import stored, worked


def test_a_double_click_changes_one_session_and_can_be_undone(api, page):
    stored(api, 3)
    names = page.locator(".session .name")
    page.goto(f"{api.url}/?view=sessions")
    for label, after, said in [
        ("Archive s0", ["s1", "s2"], "Archived “s0”."),
        ("Pin s2", ["s2", "s0", "s1"], "Pinned “s2”."),
    ]:
        page.get_by_label(label).click()
        expect(names).to_have_text(after)
        # The second click, which now lands on another row.
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        expect(page.get_by_role("alert")).to_contain_text(said)
        page.get_by_role("button", name="Undo").click()
        expect(page.get_by_role("alert")).to_have_text("Undone.")
        expect(names).to_have_text(["s0", "s1", "s2"])


def test_archiving_by_keyboard_goes_on_at_the_next_row(api, page):
    stored(api, 2)
    page.goto(f"{api.url}/?view=sessions&archive=true")
    expect(page.get_by_text("The archive is empty")).to_be_visible()
    page.go_back()
    page.goto(f"{api.url}/?view=sessions")
    page.get_by_label("Archive s0").press("Enter")
    expect(page.get_by_label("Archive s1")).to_be_focused()
    page.keyboard.press("Control+z")
    expect(page.get_by_label("Archive s0")).to_be_focused()


def test_one_group_name_in_two_folders(api, page):
    for folder in ("a", "b"):
        worked(api, folder, "10:00", cwd=f"/{folder}")
        api.post(f"/workspaces/%2F{folder}/session-groups", json={"name": "Bugs", "color": "red"})
    page.goto(f"{api.url}/?view=sessions")
    page.get_by_label("Group").select_option(label="Bugs (/a)")
    address = page.url
    page.get_by_label("Workspace").select_option("/b")
    expect(page.locator(".session")).to_have_count(1)
    expect(page.get_by_label("Group").locator("option")).to_have_text(["All", "Pinned", "Ungrouped", "Bugs"])

    page.go_back()
    page.get_by_role("button", name="Dissolve this group").click()
    expect(page.get_by_role("dialog")).to_contain_text("Dissolve “Bugs”?")
    assert len(api.get("/workspaces/-/session-groups").json()["groups"]) == 2
    page.get_by_role("button", name="Dissolve", exact=True).click()
    expect(page.locator(".session")).to_have_count(2)
    page.goto(address)
    expect(page.get_by_text("That group isn't here")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text(address.rpartition("=")[2])
    forgive(page, "404")


def test_a_save_that_failed_after_making_its_group_works_the_second_time(api, page):
    stored(api, 2)
    page.goto(f"{api.url}/?view=sessions")
    page.route(
        "**/organization", lambda route: route.fulfill(status=503, json={"error": "`x` is full."}), times=1
    )
    page.get_by_label("Edit s0").click()
    page.get_by_label("Group, new or existing").fill("Bugs")
    # A redraw must leave the dialog, and what was typed, alone.
    api.patch("/sessions/s1", json={"title": "Changed"})
    expect(page.get_by_text("Changed")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.locator("dialog .problem")).to_have_text("x is full.")
    page.keyboard.press("Enter")
    expect(page.locator(".session .name").first).to_have_text("s0Bugs")
    expect(page.get_by_label("Edit s0")).to_be_focused()
    forgive(page, "503")


def test_the_read_token_is_labelled_and_can_be_changed_or_forgotten(serve, page):
    api = serve(token="write", read_token="read")
    stored(api, 1)
    api.patch("/session/s0/organization", json={"isPinned": True})
    page.goto(f"{api.url}/?view=sessions")
    token = page.get_by_label("Token", exact=True)
    token.fill("read")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Read-only")).to_be_visible()
    expect(page.get_by_role("img", name="Pinned")).to_be_visible()

    page.get_by_label("Change or forget the token").click()
    token.fill("wrong")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .problem")).to_have_text("The token is wrong.")
    token.fill("write")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Archive s0")).to_be_visible()
    expect(page.get_by_text("Read-only")).to_have_count(0)

    page.get_by_label("Change or forget the token").click()
    page.get_by_role("button", name="Forget the token", exact=True).click()
    expect(page.get_by_text("This server needs a token")).to_be_visible()
    assert page.evaluate("localStorage.token") is None
    forgive(page, "401")


def test_a_click_on_edit_counts_while_a_pin_is_under_way(api, page):
    worked(api, "a", "10:00")
    page.goto(f"{api.url}/?view=sessions")
    held = []
    page.route("**/organization", lambda route: held.append(route))
    page.locator("[data-action=pin]").click()
    page.locator("[data-action=edit]").click()
    expect(page.locator("dialog")).to_be_visible()
    held.pop().continue_()
    expect(page.locator("[data-action=pin]")).to_have_attribute("aria-pressed", "true")
