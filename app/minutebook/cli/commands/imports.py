"""`minutebook correct import`."""

from datetime import date, datetime
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo

import click
from msgspec.structs import replace

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.days import with_days
from minutebook.cli.effects import print_effects
from minutebook.cli.output import TableRow
from minutebook.common.text import counted, duration
from minutebook.errors import InvalidInput, TooLarge
from minutebook.models.imports import MAX_IMPORT_BYTES, DateOrder, ImportResult, ImportRow, NewImport


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.time_zone
@click.option("--project", help="The project or client of the rows that get none otherwise.")
@click.option("--email", help="Yours, to leave out what you declined, and other people's rows.")
@click.option(
    "--date-order",
    type=click.Choice(get_args(DateOrder), case_sensitive=False),
    help="Whether the day or the month comes first, if a CSV file doesn't show it.",
)
@click.option("--person", help="Whose time. It is yours by default.")
@click.option("--dry-run", is_flag=True, help="Only show what it would add.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
@options.as_json
@with_backend(syncs=True)
@with_days("The last N days, today included; 7 by default.")
def import_time(
    backend: Backend,
    file: Path,
    first: date | None,
    last: date | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Add time from a calendar's .ics file, or from CSV such as Toggl's or Clockify's."""
    given |= {
        "text": _text_of(file),
        "from": first,
        "to": last,
        "person": given["person"] or backend.settings.named_person,
    }
    new = options.checked(given, NewImport)
    result = backend.import_time(replace(new, dry_run=dry_run or not yes))
    is_pending = not (dry_run or yes) and bool(result.added_minutes or result.withdrawn)
    if not as_json:
        _show(result, backend.zone(new.tz))
    if is_pending:
        click.confirm(f"Add {_change(result, 'take')}?", abort=True, err=True)
        result = backend.import_time(new)
    if as_json:
        output.print_json(result)
    elif result.id:
        click.echo(f"Import {result.id} added {_change(result, 'took')}.")
        output.tell(f"`minutebook correct undo --import {result.id}` takes it back.")


def _change(result: ImportResult, take: str) -> str:
    taken = f", and {take} back {counted(result.withdrawn, 'correction')}" if result.withdrawn else ""
    return duration(result.added_minutes) + taken


def _text_of(file: Path) -> str:
    if file.stat().st_size > MAX_IMPORT_BYTES:
        raise TooLarge("A file to import has at most 32 MB.")
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InvalidInput(f"{file} is not UTF-8 text. Save it as a calendar, or as CSV in UTF-8.") from None


def _show(result: ImportResult, zone: ZoneInfo) -> None:
    if result.rows:
        lines = [_line(row, zone) for row in result.rows]
        output.print_table(["When", "Time", "Project", "Title"], lines, right={1})
    if result.rows or result.withdrawn:
        print_effects(result.effects)
    else:
        click.echo("There is nothing new in that range.")
    for notice in result.notices:
        output.warn(notice)
    if "no_project" in result.left_out:
        output.tell("--project gives one to all the rest. The dashboard's Import lets you choose for each.")


def _line(row: ImportRow, zone: ZoneInfo) -> TableRow:
    start, end = (datetime.fromisoformat(at).astimezone(zone) for at in (row.start, row.end))
    title = f"{row.title} (moved)" if row.moved else row.title
    return TableRow(
        [f"{start:%a %Y-%m-%d %H:%M}–{end:%H:%M}", duration(row.minutes), row.project or "(not added)", title]
    )
