"""Photograph every view: with the demo's data, with none, and with a team's long names.

uv run python -m scripts.screenshots FOLDER
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from playwright.sync_api import Browser, Page

from minutebook.client import Client
from scripts.harness import Sandbox
from tests.support.browser import chromium, wait_until_loaded

VIEWS = [
    "now",
    "timeline",
    "timeline&span=week",
    "sessions",
    "timesheet",
    "usage",
    "people",
    "clients",
    "corrections",
    "statement&id=1",
]
SCREENS = [(1280, "light"), (1280, "dark"), (390, "light"), (390, "dark")]


def add_a_team(url: str) -> None:
    now = datetime.now(UTC)
    people = ["ann", "someone.with.a.long.address@example.com", "bob"]
    projects = [
        "acme/api",
        "/srv/checkouts/a-customer-with-a-long-name/services/billing-reconciliation-worker",
    ]
    with Client(url) as client:
        for number in range(18):
            start = now - timedelta(days=number // 6, minutes=100 + 25 * (number % 6))
            session = client.start_session(
                f"/home/dev/it's a folder/{number % 2}",
                agent=["claude", "codex"][number % 2],
                person=people[number % 3],
                machine=f"workstation-{number % 3}.office.example.com",
                project=projects[number % 2],
                branch="feature/" + "a-long-branch-name-" * (number % 4),
                title="Find out why the nightly reconciliation job counts refunds twice " * (number % 3 + 1),
                created_at=start,
            )
            client.post_activity(session.id, [start], by="person")
            client.post_activity(session.id, [start + timedelta(minutes=n) for n in range(45)], by="machine")
            if number < 3:
                client.attach(session.cwd, session.id)
                client.report_waiting(session.id, permission=number == 0)


def photograph_billing(page: Page, path: str) -> None:
    page.locator(".day-toggle").nth(2).click()
    page.locator(".why").scroll_into_view_if_needed()
    page.screenshot(path=path.format("row"))
    forms = {"client": "Set up a client for", "ignore": "Ignore or move", "close": "Close a statement for"}
    for name, label in forms.items():
        if page.get_by_label(label).count():
            page.get_by_label(label).first.click()
            page.wait_for_selector("dialog" if name == "client" else ".preview > *")
            page.screenshot(path=path.format(name))
            page.keyboard.press("Escape")


def photograph(browser: Browser, url: str, prefix: Path) -> None:
    rows = httpx.get(f"{url}/workspaces/-/sessions", trust_env=False).json()["sessions"]
    views = VIEWS + [f"session&id={row['sessionId']}" for row in rows[2:3]]
    for width, theme in SCREENS:
        page = browser.new_page(viewport={"width": width, "height": 960}, color_scheme=theme)
        page.on("console", lambda message: print(message.text))
        page.on("pageerror", lambda error: print(error))
        for view in views:
            name = "week" if "week" in view else view.partition("&")[0]
            page.goto(f"{url}/?view={view}")
            wait_until_loaded(page)
            page.screenshot(path=f"{prefix}-{name}-{width}-{theme}.png", full_page=name == "week")
            if name == "week" and rows:
                page.locator(".block").last.press("Enter")
                page.screenshot(path=f"{prefix}-block-{width}-{theme}.png")
            if name == "timesheet" and rows:
                photograph_billing(page, f"{prefix}-{{}}-{width}-{theme}.png")
        page.close()


def photograph_for_the_readme(browser: Browser, url: str, folder: Path) -> None:
    """`timeline.png` and `statement.png`, which belong in `docs`."""
    with Client(url) as client:
        busiest = max(client.days(days=30)[1:], key=lambda day: day.agent_minutes).work_date
        for statement in client.statements():
            client.void_statement(statement.id)
        first = busiest - timedelta(5)
        closed = client.close_statement("Acme", first, busiest, sender="Example Studio", strict=False)
        copy = client.statement_file(closed.id, "html").decode()
    page = browser.new_page(viewport={"width": 1200, "height": 1000})
    page.goto(f"{url}/?view=timeline&date={busiest}")
    wait_until_loaded(page)
    page.screenshot(path=folder / "timeline.png", full_page=True)
    page = browser.new_page(viewport={"width": 740, "height": 200})
    page.set_content(copy)
    page.screenshot(path=folder / "statement.png", full_page=True)


def main(folder: Path) -> None:
    with Sandbox() as own, chromium(own.home) as browser:
        with Sandbox() as box, box.serve("--demo") as server:
            photograph(browser, server.url, folder / "demo")
            photograph_for_the_readme(browser, server.url, folder)
        with Sandbox() as box, box.serve() as server:
            photograph(browser, server.url, folder / "empty")
            add_a_team(server.url)
            photograph(browser, server.url, folder / "team")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
