"""Finding a session, getting back to it, and the first page that a new user sees."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import forgive
from tests.support.posting import hook, stored, worked
from tests.support.transcripts import append, claude_file, user


def test_a_search_keeps_the_typing_and_is_one_step_for_back(api, page):
    worked(api, "a", "2026-12-20T10:00Z", title="Größe ändern", project="acme/api")
    worked(api, "b", "11:00", title="Build", project="globex/web")
    names = page.locator(".session .name")
    page.goto(f"{api.url}/?view=sessions")
    search = page.get_by_label("Search")
    search.press_sequentially("GRÖSSE ä", delay=120)
    expect(names).to_have_text(["Größe ändern"])
    search.press_sequentially("x")
    expect(page.get_by_text("No session matches")).to_be_visible()
    expect(search).to_be_focused()
    page.go_back()
    expect(search).to_have_value("")
    page.get_by_label("Project").select_option("globex/web")
    expect(names).to_have_text(["Build"])
    expect(page.get_by_label("Project").locator("option")).to_have_count(3)
    page.get_by_label("Project").select_option("")
    page.get_by_role("textbox", name="To", exact=True).fill("2026-12-21")
    expect(names).to_have_text(["Größe ändern"])


def test_now_timeline_and_sessions_lead_to_the_sessions_page(api, page):
    title = "A title that is far too long for one line " * 6
    worked(
        api, "s", "2026-12-23T10:00Z", "10:00", "10:01", cwd="/my app", agent="codex", branch="b", title=title
    )
    api.post("/session", json={"cwd": "/my app", "sessionId": "s"})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    for view in ("now", "sessions", "timeline"):
        page.goto(f"{api.url}/?view={view}")
        if view == "timeline":
            page.locator(".block").click()
        link = page.get_by_role("link", name=title, exact=True)
        assert link.evaluate("node => node.parentElement.scrollWidth <= node.parentElement.clientWidth")
        link.click()
        expect(page.locator("h1")).to_have_text(title)
    page.reload()
    expect(page.locator(".details dd")).to_contain_text(["/my app", "b", "Codex", "s"])
    expect(page.locator(".recent-day .when")).to_have_text(["Agents 2m", "Agents 1m"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("alert")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "cd '/my app' && codex resume s"
    page.goto(f"{api.url}/?view=session&id=nobody")
    expect(page.get_by_text("There is no such session")).to_be_visible()
    forgive(page, "404")


def test_without_the_clipboard_copy_selects_the_text_and_says_so(api, page):
    page.add_init_script("delete Navigator.prototype.clipboard")
    page.goto(f"{api.url}/?view=timesheet")
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("alert")).to_contain_text("Press Ctrl+C")
    expect(page.get_by_label("The calendar's address")).to_be_focused()


def test_an_empty_home_is_explained_until_an_agent_works(serve, page, home, monkeypatch):
    monkeypatch.setenv("UV_RUN_RECURSION_DEPTH", "1")
    (home / ".claude/projects").mkdir(parents=True)
    page.goto(serve(syncs=True).url)
    first_run = page.locator(".first-run")
    expect(first_run).to_contain_text("No transcripts were found")
    for text in (str(home / ".claude/projects"), str(home / ".codex/sessions"), "uv run minutebook doctor"):
        expect(first_run).to_contain_text(text)
    expect(first_run).not_to_contain_text("`")
    append(claude_file(), user("2026-11-02T10:00Z"))
    expect(page.locator(".recent-day")).to_contain_text("Mon 2 Nov")
    expect(page.get_by_text("uv run minutebook hooks install")).to_be_visible()
    page.get_by_role("link", name="Mon 2 Nov").click()
    expect(page.locator(".block")).to_have_count(1)


@pytest.mark.parametrize(
    "view", ["now", "timeline", "sessions", "session&id=s0", "timesheet", "clients", "statement&id=1"]
)
def test_every_view_says_that_it_is_loading(api, page, view):
    stored(api, 1)
    page.route(
        lambda url: any(
            each in url for each in ("/reports/", "/sessions?", "/details", "/statements/", "/projects")
        ),
        lambda _: None,
    )
    page.goto(f"{api.url}/?view={view}")
    expect(page.locator("h1")).to_be_visible()
    expect(page.get_by_text("Loading…").first).to_be_visible()


def test_an_archived_session_that_waits_has_its_title_on_now_and_in_status(api, page, cli):
    worked(api, "s", "10:00", title="Put away", project="acme/api")
    api.post("/sessions/archive", json={"sessionIds": ["s"]})
    page.goto(api.url)
    hook(api, "s", "UserPromptSubmit", turn_id="t")
    hook(api, "s", "PermissionRequest", turn_id="t")
    for text in ("Put away", "acme/api", "Needs permission"):
        expect(page.locator(".session")).to_contain_text(text)
    status = cli("status", "--url", api.url).stdout
    assert all(text in status for text in ("Put away", "acme/api", "waiting for permission"))


@pytest.mark.parametrize("view", ["now", "sessions"])
def test_a_new_sessions_wait_comes_with_its_title(api, page, view):
    page.clock.install()
    hook(api, "s", "UserPromptSubmit", turn_id="t")
    page.goto(f"{api.url}/?view={view}")
    expect(page.locator(".session")).to_contain_text("Running")
    # From here on, no cool-down runs out and no patience ends: only one poll is let through.
    page.clock.pause_at(page.evaluate("Date.now() / 1000 + 0.2"))
    worked(api, "s", "17:59", title="Named")
    hook(api, "s", "PermissionRequest", turn_id="t")
    page.evaluate("import('./static/core/live.js').then(({ live }) => live.read())")
    expect(page.get_by_text("Needs permission")).to_be_visible()
    assert page.locator(".session .name").inner_text() == "Named"
