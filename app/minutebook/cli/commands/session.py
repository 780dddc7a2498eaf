"""`minutebook session`."""

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.output import TableRow
from minutebook.common.text import duration, plain
from minutebook.protocol import SessionDay, SessionDetails


@click.command()
@click.argument("session_id", metavar="ID")
@options.time_zone
@options.as_json
@with_backend()
def session(backend: Backend, session_id: str, tz: str | None, as_json: bool) -> None:
    """Show one stored session: its folder, branches, days, and how to resume it."""
    details = backend.session_details(session_id, tz=tz)
    if as_json:
        output.print_json(details)
    else:
        _print(details)


def _print(details: SessionDetails) -> None:
    row = details.session
    facts = {
        "Title": row.display_name,
        "Id": row.session_id,
        "Agent": row.agent,
        "Project": row.project,
        "Folder": row.workspace_cwd,
        "Machine": row.machine,
        "Branches": ", ".join(details.branches),
        "Worked": duration(row.active_minutes) + (", and more before retention" if details.swept else ""),
        "Resume": row.resume_command,
    }
    for label, text in facts.items():
        if text:
            click.echo(f"{click.style(label.ljust(9), bold=True)} {plain(text)}")
    if details.days:
        click.echo()
        headings = ["Day", "Active", "Running", "Projects", "Branches"]
        output.print_table(headings, [_day(day) for day in details.days], right={1, 2})


def _day(day: SessionDay) -> TableRow:
    running = duration(day.running_minutes) if day.running_minutes else ""
    names = [", ".join(day.projects), ", ".join(day.branches)]
    return TableRow([f"{day.date:%a %Y-%m-%d}", duration(day.active_minutes), running, *names])
