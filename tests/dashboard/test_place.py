"""A long list keeps its rows, and the user's place in them."""

import pytest
from playwright.sync_api import expect

from tests.support.posting import stored, turn


@pytest.fixture
def rows(api, page):
    stored(api, 300)
    page.goto(f"{api.url}/?view=sessions")
    return page.locator(".session")


def load(page, rows, count):
    for shown in range(30, count, 30):
        expect(rows).to_have_count(shown)
        page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(count)


def attach(api, numbers):
    for number in numbers:
        api.post("/session", json={"cwd": "/work/api", "sessionId": f"s{number}"})


def top_of(page, name):
    return page.locator(f"[data-id={name}]").bounding_box()["y"]


def test_show_more_misses_no_row_that_moves_ahead_of_the_cursor(api, page, rows):
    movers = [150, 151, 220, 269, 280, 299]
    attach(api, movers)
    load(page, rows, 270)

    def finish_turns_in_mid_walk(route):
        for number in movers:
            turn(api, f"s{number}", "p")
        route.continue_()

    page.route("**/sessions?*cursor=*", finish_turns_in_mid_walk, times=1)
    page.evaluate("""
        window.counts = new Set();
        const note = () => counts.add(document.querySelectorAll(".session").length);
        new MutationObserver(note).observe(document.body, { childList: true, subtree: true });
    """)
    page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(300)
    assert set(page.evaluate("[...counts]")) <= {270, 300}
    expect(page.get_by_role("button", name="Show more")).to_have_count(0)


def test_back_and_a_reload_return_to_the_same_place(page, rows):
    load(page, rows, 150)
    link = page.get_by_role("link", name="s120", exact=True)
    link.scroll_into_view_if_needed()
    top = top_of(page, "s120")
    link.click()
    expect(page.locator("h1")).to_have_text("s120")
    assert page.evaluate("scrollY") == 0
    for go in (page.go_back, page.reload):
        go()
        expect(rows).to_have_count(150)
        expect(link).to_be_focused()
        assert top_of(page, "s120") == pytest.approx(top, abs=1)


def test_the_row_being_read_stays_while_others_finish_turns(api, page, rows):
    attach(api, [41, 55, 200])
    load(page, rows, 60)
    page.get_by_label("Pin s40").focus()
    page.locator("[data-id=s39]").evaluate("row => row.scrollIntoView({ block: 'center' })")
    top = top_of(page, "s39")
    for number in (55, 200, 41):
        turn(api, f"s{number}", "p")
    expect(rows).to_have_count(61)
    assert top_of(page, "s39") == pytest.approx(top, abs=1)
    expect(page.get_by_label("Pin s40")).to_be_focused()
