"""The dashboard's polling contract, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.posting import turn, worked
from tests.support.server import running_server

NAMES = ["a", "b", "c", "d", "e"]


def fill(api):
    for number, name in enumerate(NAMES):
        worked(api, name, f"1{5 - number}:00", title=name)
        api.post("/session", json={"cwd": "/work/api", "sessionId": name})


def shows(page, names):
    expect(page.locator(".session .name")).to_have_text(list(names))


def catalog_requests(page):
    return sum("/sessions?" in url for url in page.requests)


def polls(page, count):
    for _ in range(count):
        with page.expect_response("**/live-state"):
            pass


@pytest.fixture
def api(api):
    fill(api)
    return api


def test_twenty_turns_on_loaded_rows_re_sort_with_no_catalog_request(api, page, clock):
    page.goto(f"{api.url}/?view=sessions")
    shows(page, NAMES)
    for order in ("abcde", "cabed", "dbeac", "beadc"):
        for name in order:
            clock.advance(ms=10)
            turn(api, name, str(clock.now))
        shows(page, reversed(order))
    polls(page, 2)
    assert catalog_requests(page) == 1


@pytest.mark.parametrize("route", ["**/live-state", "**/sessions?*"])
def test_a_completion_during_a_request_in_flight_is_not_lost(api, page, route):
    def complete_after_the_answer_is_made(held):
        answer = held.fetch()
        turn(api, "e", "p")
        held.fulfill(response=answer)

    page.goto(f"{api.url}/?view=sessions")
    shows(page, NAMES)
    api.put("/session/e/prompts/p", json={"state": "running"})
    expect(page.get_by_text("Running")).to_be_visible()
    page.route(route, complete_after_the_answer_is_made, times=1)
    api.delete("/session/a")  # a new version, so the catalog is loaded again
    shows(page, "eabcd")
    expect(page.get_by_text("Running")).to_have_count(0)


def test_a_completion_beyond_the_loaded_page_brings_its_row_in_but_never_into_another_filter(api, page):
    for number in range(30):
        worked(api, f"newer{number}", "17:00", agent="codex")
    filtered = page.context.browser.new_page()
    filtered.goto(f"{api.url}/?view=sessions&agent=codex")
    page.goto(f"{api.url}/?view=sessions")
    expect(page.locator(".session")).to_have_count(30)
    turn(api, "e", "p")
    expect(page.locator(".session .name").first).to_have_text("e")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".session")).to_have_count(35)
    expect(filtered.locator(".session")).to_have_count(30)
    expect(filtered.locator("[data-id=e]")).to_have_count(0)


def test_the_page_says_when_it_is_offline_and_recovers_after_a_restart(page, settings, clock):
    with running_server(settings, clock) as api:
        fill(api)
        api.put("/session/c/waiting", json={"permission": True})
        page.goto(f"{api.url}/?view=sessions")
        expect(page).to_have_title("(1) Minutebook")
    expect(page.get_by_role("status")).to_contain_text("Offline")
    with running_server(settings, clock, port=api.port) as api:
        worked(api, "new", "17:00", title="new")
        shows(page, ["new", *NAMES])
        expect(page).to_have_title("Minutebook")
        expect(page.get_by_role("status")).to_be_hidden()
        expect(page.get_by_text("Needs permission")).to_have_count(0)
        page.close()
    page.errors = [each for each in page.errors if "net::ERR_" not in each]
