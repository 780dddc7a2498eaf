"""A team's views name the person. A lone non-biller's speak of no person and no client."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.billing import correct, set_client, work
from tests.support.browser import wait_until_loaded
from tests.support.clock import stamp
from tests.support.posting import hook
from tests.support.server import connect


@pytest.fixture
def team(serve):
    """Only Bob has worked. Ana is an admin."""
    api = serve(token="write")
    api.tokens = {
        person: api.post("/tokens", json={"person": person, "role": role}).json()["token"]
        for person, role in {"ana": "admin", "bob": "member"}.items()
    }
    work(api, "b", "acme/api", "10:00", "10:30", person="bob")
    usage = {"id": "r", "model": "claude-sonnet-4-5", "input_tokens": 1000}
    api.post("/sessions/b/activity", json={"events": [{"ts": stamp("10:00"), "usage": usage}]})
    return api


def sign_in(page, team, person, view):
    page.add_init_script(f"localStorage.token = '{team.tokens[person]}'")
    page.goto(f"{team.url}/?view={view}")


def test_every_view_names_the_one_person_who_worked(team, page):
    correct(team, "add", project="acme/api", start="08:00", end="09:00", person="bob")
    sign_in(page, team, "ana", "now")
    expect(page.locator(".stat dt").first).to_have_text("Everyone")
    expect(page.locator("header.top .tag")).to_have_text("ana")
    for view in ("timeline", "sessions", "session&id=b", "timesheet", "corrections", "usage&by=session"):
        page.goto(f"{team.url}/?view={view}")
        expect(page.locator("main").get_by_text("bob", exact=True).first).to_be_visible()


def test_the_person_menu_is_on_each_view_and_links_keep_its_choice(team, page):
    work(team, "a", "acme/web", "11:00", "11:10", person="ana", title="Hers")
    sign_in(page, team, "ana", "now")
    menu = page.get_by_label("Person")
    expect(menu.locator("option")).to_have_text(["Everyone", "ana", "bob"])
    menu.select_option("bob")
    expect(page.locator(".stat").first).to_contain_text("bob30m")
    for name in ("Timeline", "Usage", "Timesheet", "Corrections", "Clients", "Hours", "People", "Sessions"):
        page.get_by_role("link", name=name, exact=True).first.click()
        wait_until_loaded(page)
        assert "Hers" not in page.locator("main").inner_text()
        if name not in ("Clients", "People"):
            expect(menu).to_have_value("bob")
    page.locator(".session a").click()
    page.get_by_role("link", name="Fri, 25 Dec 2026").click()
    expect(menu).to_have_value("bob")
    menu.select_option("ana")
    expect(page.locator(".stat").first).to_contain_text("You10m")


def test_usage_goes_by_person(team, page):
    sign_in(page, team, "ana", "usage")
    page.get_by_role("link", name="Person").click()
    expect(page.locator(".usage tbody th")).to_have_text(["bob"])


def test_a_colleagues_wait_is_not_yours(team, page, cli):
    for person in team.tokens:
        with connect(team.url, team.tokens[person]) as own:
            hook(own, person, "PermissionRequest")
    sign_in(page, team, "ana", "now")
    for title, person in {"Waiting for you": "ana", "Waiting for someone else": "bob"}.items():
        section = page.locator("section", has=page.get_by_role("heading", name=title))
        expect(section.locator(".session .name")).to_have_text([f"Session {person}"])
    expect(page).to_have_title("(1) Minutebook")
    status = ("status", "--url", team.url, "--token", team.tokens["ana"])
    assert cli(*status, "--line").stdout.startswith("1 waiting")
    assert re.search(r"0s\s+bob\s+codex", cli(*status).stdout)


def test_a_member_sees_a_client_whose_rate_is_0_and_is_offered_only_her_own(team, page):
    set_client(team, "Acme", "0")
    set_client(team, "Secret")
    sign_in(page, team, "bob", "timesheet")
    expect(page.locator(".account h2")).to_have_text("Acme")
    expect(page.locator(".account")).not_to_contain_text(re.compile("No client|Ignore"))
    page.get_by_role("button", name="Add time").click()
    expect(page.locator("#offered-project option")).to_have_count(2)
    assert page.eval_on_selector_all("#offered-project option", "all => all.map(one => one.value)") == [
        "Acme",
        "acme/api",
    ]


def test_a_members_first_page_asks_for_her_token(team, page):
    team.tokens["cy"] = team.post("/tokens", json={"person": "cy"}).json()["token"]
    sign_in(page, team, "cy", "now")
    expect(page.locator("main")).to_contain_text("Set MINUTEBOOK_TOKEN to your token")


def test_with_no_client_only_the_timesheet_speaks_of_clients_or_bills(api, page):
    work(api, "a", "own/api", "10:00", "10:30", person="ana")
    work(api, "b", "own/web", "10:00", "10:30", person="ana")
    correct(api, "ignore", session_id="b")

    def speaks_of(words):
        wait_until_loaded(page)
        return re.findall(rf"(?i)\b(?:{words}).*", page.locator("body").inner_text())

    for view in ("now", "sessions", "session&id=a", "usage", "timeline"):
        page.goto(f"{api.url}/?view={view}")
        assert speaks_of("client|bill|amount|ana") == []
    page.get_by_role("button", name="Add time").click()
    for label, text in {"Project": "own/api", "From": "08:00", "Until": "09:00"}.items():
        page.get_by_label(label, exact=True).fill(text)
    expect(page.locator(".effects")).to_be_visible()
    assert speaks_of("client|bill|amount|ana") == []
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator(".toast")).to_be_visible()
    assert api.get("/corrections").json()["corrections"][-1]["person"] == "ana"
    page.locator(".block").first.click()
    page.get_by_role("button", name="Correct this block").click()
    expect(page.get_by_label("Move to")).to_be_visible()
    assert speaks_of("client|bill|amount|ana") == []
