"""`minutebook sessions` and `minutebook status`."""

import asyncio
import os
from collections.abc import Sequence
from zoneinfo import ZoneInfo

import click

from minutebook.cli import options, output
from minutebook.clock import parse_instant, to_datetime
from minutebook.protocol import CatalogRow
from minutebook.settings import Settings
from minutebook.values import MAX_PATH, duration, storable, workspace_id

_SHOWN = 30
_STATES = {"permission": "yellow", "question": "yellow", "running": "green", "idle": None}


@click.command()
@click.option("--workspace", metavar="FOLDER", help="Only the sessions that started in this folder.")
@click.option("--agent", help="Only this agent's.")
@click.option("--archived", is_flag=True, help="Show the archive instead.")
@click.option(
    "--limit", type=click.IntRange(0), metavar="N", help=f"0 for all. {_SHOWN} by default, all in JSON."
)
@options.as_json
@options.with_settings("database")
def sessions(
    settings: Settings,
    workspace: str | None,
    agent: str | None,
    archived: bool,
    limit: int | None,
    as_json: bool,
) -> None:
    """List the stored sessions: pinned ones first, then the most recently active."""
    from minutebook.catalog import paging
    from minutebook.store.database import open_store
    from minutebook.store.listing import Selection

    if workspace and os.path.isdir(workspace):
        workspace = os.path.abspath(workspace)
    only = workspace_id(storable(workspace, MAX_PATH)) if workspace else None
    selection = Selection(
        workspace_id=only, archived=archived, organized=True, agent=agent and storable(agent)
    )
    most = (0 if as_json else _SHOWN) if limit is None else limit

    async def load() -> tuple[list[CatalogRow], bool]:
        rows, cursor = list[CatalogRow](), None
        async with open_store(settings.database) as store:
            while True:
                page = await store.read(
                    paging.page, selection, {}, min(most - len(rows), 1000) if most else 1000, cursor
                )
                rows += page.sessions
                if page.next_cursor is None or len(rows) == most:
                    return rows, page.next_cursor is not None
                cursor = paging.read_cursor(page.next_cursor, selection)

    rows, has_more = asyncio.run(load())
    if as_json:
        output.print_json({"sessions": rows})
    elif rows:
        _print(rows, settings.zone(), "Pin", ["*" if row.is_pinned else "" for row in rows])
    else:
        click.echo("No stored session matches. `minutebook sync` reads this machine's transcripts.")
    if has_more:
        output.note("There are more; --limit 0 shows all.")


@click.command()
@options.as_json
@options.with_settings("url", "token")
def status(settings: Settings, as_json: bool) -> None:
    """Ask the server who is waiting for you, and who is running."""
    from minutebook.client import Client

    with Client(settings.url, settings.token or settings.read_token) as client:
        rows = sorted(client.sessions(live=True), key=lambda row: list(_STATES).index(_state(row)))
    if as_json:
        output.print_json({"sessions": rows})
    elif rows:
        _print(rows, settings.zone(), "State", [_state(row) for row in rows])
    else:
        click.echo("No session is live.")


def _state(row: CatalogRow) -> str:
    if row.is_waiting_for_permission or row.is_waiting_for_user_question:
        return "permission" if row.is_waiting_for_permission else "question"
    return "running" if row.has_active_prompt else "idle"


def _print(rows: Sequence[CatalogRow], zone: ZoneInfo, heading: str, marks: Sequence[str]) -> None:
    lines = [
        [
            f"waiting for {'an answer' if mark == 'question' else mark}"
            if _STATES.get(mark) == "yellow"
            else mark,
            f"{to_datetime(parse_instant(row.updated_at or row.created_at)).astimezone(zone):%Y-%m-%d %H:%M}",
            duration(row.active_minutes),
            row.agent,
            row.session_id,
            row.project,
            row.display_name or "",
        ]
        for row, mark in zip(rows, marks, strict=True)
    ]
    headings = [heading, "Last active", "Worked", "Agent", "Session", "Project", "Title"]
    output.print_table(headings, lines, right={2}, colors=[_STATES.get(mark) for mark in marks])
