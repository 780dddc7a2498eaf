"""`minutebook sessions` and `minutebook session`."""

import os
from collections.abc import Sequence
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.options import with_days
from minutebook.cli.output import TableRow
from minutebook.common.clock import in_zone
from minutebook.common.folders import workspace_id
from minutebook.common.text import duration, plain
from minutebook.common.values import MAX_PATH, storable
from minutebook.errors import unless_refused
from minutebook.protocol import ALL_WORKSPACES, CatalogRow, SessionDay, SessionDetails
from minutebook.timeline.period import span_between

_SHOWN = 30
_LARGEST_PAGE = 1000


@click.command()
@click.option(
    "--search", "q", metavar="WORDS", help="Only those with all these in the title, project, branches or id."
)
@click.option("--project", help="Only those of exactly this project.")
@options.time_zone
@click.option("--workspace", metavar="FOLDER", help="Only the sessions that started in this folder.")
@click.option("--agent", help="Only this agent's.")
@click.option("--person", help="Only this person's.")
@click.option("--archived", is_flag=True, help="Show the archive instead.")
@click.option(
    "--limit", type=click.IntRange(0), metavar="N", help=f"0 for all. {_SHOWN} by default, all in JSON."
)
@with_backend()
@with_days("Only those that worked on the last N days.", keeps_days=False)
def sessions(backend: Backend, workspace: str | None, limit: int | None, as_json: bool, **asked: Any) -> None:
    """List the stored sessions: pinned ones first, then the most recently active."""
    if workspace and os.path.isdir(workspace):
        workspace = os.path.abspath(workspace)
    with options.usage_errors():
        span_between(ZoneInfo("UTC"), asked["first"], asked["last"])
    if limit is None and not as_json:
        limit = _SHOWN

    found = backend.sessions(
        workspace_id(storable(workspace, MAX_PATH)) if workspace else ALL_WORKSPACES,
        size=min(limit + 1, _LARGEST_PAGE) if limit else _LARGEST_PAGE,
        organized=True,
        **asked,
    )
    rows = []
    with unless_refused("workspace_mismatch"):
        rows = list(islice(found, limit or None))
    if as_json:
        output.print_json({"sessions": rows})
    elif rows:
        _print(rows, backend.zone(asked["tz"]))
    elif asked["project"]:
        click.echo("No stored session matches. --project takes a whole name, and --search a part of one.")
    elif (asked["q"] or asked["first"] or asked["last"]) and not asked["archived"]:
        click.echo("No stored session matches. --archived searches the archive.")
    else:
        click.echo("No stored session matches. `minutebook sync` reads this machine's transcripts.")
    if next(found, None):
        output.tell("There are more; --limit 0 shows all.")


def _print(rows: Sequence[CatalogRow], zone: ZoneInfo) -> None:
    has_people = output.names_people(row.person for row in rows)
    lines = []
    for row in rows:
        last_active = in_zone(row.updated_at or row.created_at, zone)
        cells = [
            "*" if row.is_pinned else "",
            f"{last_active:%Y-%m-%d %H:%M}",
            duration(row.active_minutes),
            row.person if has_people else "",
            row.agent,
            row.session_id,
            row.project,
            row.display_name or "",
        ]
        lines.append(TableRow(*cells))
    headings = ["Pin", "Last work", "Agents", "Person", "Agent", "Session", "Project", "Title"]
    output.print_table(headings, lines, right={2})


@click.command()
@click.argument("session_id", metavar="ID")
@options.time_zone
@with_backend()
def session(backend: Backend, session_id: str, tz: str | None, as_json: bool) -> None:
    """Show one stored session: its folder, branches, days, and how to resume it. ID may be an id's start."""
    details = backend.session_details(backend.full_id(session_id), tz=tz)
    if as_json:
        output.print_json(details)
    else:
        _print_details(details)


def _print_details(details: SessionDetails) -> None:
    row = details.session
    facts = {
        "Title": row.display_name,
        "Id": row.session_id,
        "Agent": row.agent,
        "Project": row.project,
        "Folder": row.workspace_cwd,
        "Machine": row.machine,
        "Branches": ", ".join(details.branches),
        "Agents": duration(row.active_minutes) + (", and more before retention" if details.swept else ""),
        "Resume": row.resume_command,
    }
    for label, text in facts.items():
        if text:
            click.echo(f"{click.style(label.ljust(9), bold=True)} {plain(text)}")
    if details.days:
        click.echo()
        headings = ["Day", "Agents", "Projects", "Branches"]
        output.print_table(headings, [_day(day) for day in details.days], right={1})


def _day(day: SessionDay) -> TableRow:
    names = [", ".join(day.projects), ", ".join(day.branches)]
    return TableRow(f"{day.date:%a %Y-%m-%d}", duration(day.active_minutes), *names)
