"""`minutebook correct import`."""

from collections import defaultdict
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
from minutebook.common.text import counted, duration, fold, plain
from minutebook.errors import TooLarge
from minutebook.models.imports import (
    MAX_IMPORT_BYTES,
    DateOrder,
    ImportResult,
    ImportRow,
    LeftOutRow,
    NewImport,
)


@click.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.time_zone
@click.option("--project", help="The project or client of the rows that get none otherwise.")
@click.option(
    "--choose",
    "by_title",
    type=(str, str),
    multiple=True,
    metavar="TITLE PROJECT",
    help="The project or client of what has this title, even if it is private. '' leaves it out.",
)
@click.option("--keep-earlier", is_flag=True, help="Keep earlier imports that this file no longer has.")
@click.option("--email", help="Yours, to leave out what you didn't accept, and other people's rows.")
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
    by_title: tuple[tuple[str, str], ...],
    keep_earlier: bool,
    dry_run: bool,
    yes: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Add time from a calendar's .ics file, or from CSV such as Toggl's or Clockify's."""
    if file.stat().st_size > MAX_IMPORT_BYTES:
        raise TooLarge("A file to import has at most 32 MB.")
    given |= {"from": first, "to": last, "person": given["person"] or backend.settings.named_person}
    new = replace(options.checked(given, NewImport), content=file.read_bytes(), take_back=not keep_earlier)

    def preview() -> ImportResult:
        return backend.import_time(replace(new, dry_run=True))

    may_ask = output.is_at_a_terminal() and not (yes or dry_run or as_json)
    if may_ask or by_title:
        result = preview()
        if may_ask and result.needs_email:
            new.email = (
                click.prompt("Your email, so that your own answers count", "", show_default=False, err=True)
                or None
            )
            result = preview()
        new.choices = _chosen_by_title(result, by_title)
        if may_ask:
            new.choices |= _ask_for_each_series(result, new.choices)

    result = preview() if dry_run or not yes else backend.import_time(new)
    is_pending = not (dry_run or yes) and bool(result.added_minutes or result.withdrawn)
    if not as_json:
        _show(result, backend.zone(new.tz))
        if not (result.rows or result.left_out_rows or first or last):
            output.tell("That is the last 7 days. `--month last` or `--from` takes others.")
    if is_pending:
        click.confirm(f"Add {_change(result, 'take')}?", abort=True, err=True)
        result = backend.import_time(new)
    if as_json:
        output.print_json(result)
    elif result.id:
        click.echo(f"Import {result.id} added {_change(result, 'took')}.")
        output.tell(f"`minutebook correct undo --import {result.id}` takes it back.")


def _chosen_by_title(result: ImportResult, by_title: tuple[tuple[str, str], ...]) -> dict[str, str | None]:
    choices: dict[str, str | None] = {}
    rows: list[ImportRow | LeftOutRow] = [*result.rows, *result.left_out_rows]
    for title, project in by_title:
        keys = [row.key for row in rows if row.key and fold(row.title) == fold(title)]
        if not keys:
            output.warn(
                f"Nothing that is new in that range has the title {title!r}. "
                "To choose anew for what is imported, undo that import first."
            )
        choices |= dict.fromkeys(keys, project or None)
    return choices


def _ask_for_each_series(result: ImportResult, chosen: dict[str, str | None]) -> dict[str, str | None]:
    by_series = defaultdict(list)
    for row in result.rows:
        if row.project is None and row.key not in chosen:
            by_series[row.series].append(row)

    choices: dict[str, str | None] = {}
    if by_series:
        output.tell("Give a project or a client for each of these, or nothing to leave it out.")
    for rows in by_series.values():
        about = f"{counted(len(rows), 'time')}, {duration(sum(row.minutes for row in rows))}"
        project = click.prompt(
            plain(f"  {rows[0].title or 'No title'} ({about})"), "", show_default=False, err=True
        )
        choices |= {row.key: project or None for row in rows}
    return choices


def _change(result: ImportResult, take: str) -> str:
    taken = f", and {take} back {counted(result.withdrawn, 'correction')}" if result.withdrawn else ""
    return duration(result.added_minutes) + taken


def _show(result: ImportResult, zone: ZoneInfo) -> None:
    lines = [_line(row, zone, _remark(row)) for row in result.rows]
    lines += [_line(row, zone, "taken back, since the file no longer has it") for row in result.taken_back]
    # The rest is either in the table already, or of no interest.
    for row in result.left_out_rows:
        if row.cause not in ("no_project", "known", "other_people", "own_export"):
            when = f"{_local(row.start, zone):%a %Y-%m-%d %H:%M}" if row.start else ""
            lines.append(TableRow([when, "", "(not added)", row.title, row.reason]))
    if lines:
        output.print_table(["When", "Time", "Project", "Title", "Remark"], lines, right={1})

    if result.rows or result.withdrawn:
        print_effects(result.effects)
    else:
        click.echo("There is nothing new in that range.")
    for notice in result.notices:
        output.warn(notice)
    if any(row.key or row.cause == "no_project" for row in result.left_out_rows):
        output.tell("`--choose TITLE PROJECT` adds one that is left out.")
    if result.taken_back:
        output.tell("`--keep-earlier` keeps what the file no longer has.")


def _remark(row: ImportRow) -> str:
    overlap = row.trimmed_minutes and f"{duration(row.trimmed_minutes)} overlaps other added time"
    return ", ".join(filter(None, ["moved" if row.moved else "", overlap or ""]))


def _local(instant: str, zone: ZoneInfo) -> datetime:
    return datetime.fromisoformat(instant).astimezone(zone)


def _line(row: ImportRow, zone: ZoneInfo, remark: str) -> TableRow:
    when = f"{_local(row.start, zone):%a %Y-%m-%d %H:%M}–{_local(row.end, zone):%H:%M}"
    return TableRow([when, duration(row.minutes), row.project or "(not added)", row.title, remark])
