"""`minutebook correct`."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, get_args
from zoneinfo import ZoneInfo

import click
from msgspec.structs import replace

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.commands.timesheet import time_and_amounts
from minutebook.cli.options import Command, date_option, with_days
from minutebook.cli.output import TableRow
from minutebook.common.clock import in_zone
from minutebook.common.text import counted, duration, fold, plain
from minutebook.errors import TooLarge
from minutebook.models import Correction, CorrectionKind, CorrectionPreview, Effect, NewCorrection
from minutebook.models.billing import (
    MAX_IMPORT_BYTES,
    DateOrder,
    ImportResult,
    ImportRow,
    LeftOutRow,
    NewImport,
)
from minutebook.timeline.work import group


@click.group()
def correct() -> None:
    """Correct what is billed. No stored minute changes, and each correction can be undone.

    A TIME is in the zone of your reports, as in 14:30, 2:30pm or "2026-08-18 14:30". Without a day, it is on
    --date, or today.
    """


def _print_effects(effects: Sequence[Effect]) -> None:
    if effects:
        output.print_table(["For", "Days", "Before", "After"], [*map(_effect_line, effects)], right={2, 3})
    else:
        click.echo("No amount changes.")


def _effect_line(effect: Effect) -> TableRow:
    client = effect.client if effect.is_set_up else f"You, on {effect.client}"
    if effect.statement:
        client = f"{effect.client}, by a supplement to {effect.statement}"
    first, last = effect.first_date, effect.last_date
    days = str(first) if first == last else f"{first} to {last}"
    return TableRow(client, days, time_and_amounts(effect.before), time_and_amounts(effect.after))


@correct.command("import")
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
    type=options.choice(*get_args(DateOrder)),
    help="Whether the day or the month comes first, if a CSV file doesn't show it.",
)
@click.option("--person", help="Whose time. It is yours by default.")
@click.option("--dry-run", is_flag=True, help="Only show what it would add.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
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
    open_rows = (row for row in result.rows if row.project is None and row.key not in chosen)
    by_series = group(open_rows, lambda row: row.series)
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
    lines = [_row_line(row, zone, _remark(row)) for row in result.rows]
    lines += [
        _row_line(row, zone, "taken back, since the file no longer has it") for row in result.taken_back
    ]
    # The rest is either in the table already, or of no interest.
    for row in result.left_out_rows:
        if row.cause not in ("no_project", "known", "other_people", "own_export"):
            when = f"{in_zone(row.start, zone):%a %Y-%m-%d %H:%M}" if row.start else ""
            lines.append(TableRow(when, "", "(not added)", row.title, row.reason))
    if lines:
        output.print_table(["When", "Time", "Project", "Title", "Remark"], lines, right={1})

    if result.rows or result.withdrawn:
        _print_effects(result.effects)
    else:
        click.echo("There is nothing new in that range.")
    output.warn(*result.notices)
    if any(row.key or row.cause == "no_project" for row in result.left_out_rows):
        output.tell("`--choose TITLE PROJECT` adds one that is left out.")
    if result.taken_back:
        output.tell("`--keep-earlier` keeps what the file no longer has.")


def _remark(row: ImportRow) -> str:
    overlap = row.trimmed_minutes and f"{duration(row.trimmed_minutes)} overlaps other added time"
    return ", ".join(filter(None, ["moved" if row.moved else "", overlap or ""]))


def _row_line(row: ImportRow, zone: ZoneInfo, remark: str) -> TableRow:
    when = f"{in_zone(row.start, zone):%a %Y-%m-%d %H:%M}–{in_zone(row.end, zone):%H:%M}"
    return TableRow(when, duration(row.minutes), row.project or "(not added)", row.title, remark)


def _with(*added: Command) -> Command:
    """Add these options, and those that every new correction has."""
    return options.stacked(
        *added,
        click.option("--person", help="Whose time. Added time is yours, and the others cover everyone's."),
        options.time_zone,
        click.option("--dry-run", is_flag=True, help="Only show what it would do to the amounts."),
        with_backend(syncs=True),
    )


_DATE = date_option("--date", help="The day: 2026-08-18, today or yesterday.")
_WHICH_TIME = (
    click.option("--session", "--session-id", "session_id", metavar="ID", help="This session's time."),
    click.option("--project", help="This project's time."),
    _DATE,
    click.option(
        "--start", metavar="TIME", help="From this time on. With no time and no day, it covers all time."
    ),
    click.option("--end", metavar="TIME", help="Until just before this time."),
)


@correct.command()
@_with(
    click.option("--project", required=True, help="A project, or a client's name."),
    _DATE,
    click.option("--start", metavar="TIME"),
    click.option("--end", metavar="TIME"),
    click.option(
        "--duration", metavar="LENGTH", help="As 45m or 1h30. With no start and no end, it ends now."
    ),
    click.option("--note", help="What it was, for the day's description."),
)
def add(**given: Any) -> None:
    """Add time that has no transcript, such as a call."""
    if not (given["duration"] or (given["start"] and given["end"])):
        raise click.UsageError("Give --duration, or --start and --end.")
    _make("add", **given)


@correct.command()
@_with(
    *_WHICH_TIME,
    click.option("--to", required=True, metavar="PROJECT", help="A project, or a client's name."),
)
def move(**given: Any) -> None:
    """Give a session's or a project's time to another project."""
    _make("move", **given)


@correct.command()
@_with(*_WHICH_TIME)
def ignore(**given: Any) -> None:
    """Keep a session's or a project's time off timesheets and the calendar."""
    _make("ignore", **given)


@correct.command()
@_with(click.option("--client", required=True), _DATE, click.option("--note", required=True, metavar="TEXT"))
def note(**given: Any) -> None:
    """Describe a client's day."""
    _make("note", **given)


def _make(
    kind: CorrectionKind,
    backend: Backend,
    tz: str | None,
    dry_run: bool,
    as_json: bool,
    **fields: Any,
) -> None:
    zone = backend.zone(tz)
    fields |= {"kind": kind, "tz": str(zone)}
    if fields.get("session_id"):
        fields["session_id"] = backend.full_id(fields["session_id"])
    if kind == "add":
        fields["person"] = fields["person"] or backend.settings.named_person
    new = options.checked(fields, NewCorrection)
    answer = backend.preview_correction(new) if dry_run else backend.correct(new)
    if isinstance(answer, Correction) and not as_json:
        click.echo(plain(f"Correction {answer.id}: {answer.kind} {_what(answer)}, {_when(answer, zone)}."))
        output.tell(f"`minutebook correct undo {answer.id}` takes it back.")
    elif not as_json and (answer.start or answer.end):
        click.echo(f"This would {kind} time {_when(answer, zone)}.")
    _show_effects(answer, as_json)


@correct.command()
@click.argument("correction_id", metavar="[ID]", type=int, required=False)
@click.option("--import", "import_id", metavar="ID", type=int, help="Take a whole import back.")
@with_backend()
def undo(backend: Backend, correction_id: int | None, import_id: int | None, as_json: bool) -> None:
    """Take a correction back."""
    if correction_id is not None and import_id is None:
        undone = backend.undo_correction(correction_id)
        if not as_json:
            click.echo(f"Correction {undone.id} is undone.")
        _show_effects(undone, as_json)
    elif import_id is not None and correction_id is None:
        whole = backend.undo_import(import_id)
        restored = f", and {whole.restored:,} that it had replaced restored" if whole.restored else ""
        text = f"Import {whole.id} is undone: {counted(whole.undone, 'correction')}{restored}."
        output.show(as_json, whole, text)
    else:
        raise click.UsageError("Give either a correction's ID, or --import ID.")


@correct.command("list")
@click.option("--person", help="Only those that name this person.")
@options.time_zone
@with_backend()
@with_days("Only those on the last N days.")
def list_corrections(backend: Backend, tz: str | None, as_json: bool, **asked: Any) -> None:
    """Show the corrections, oldest first. Without a range, for all time."""
    found = backend.corrections(tz=tz, **asked)
    if as_json:
        output.print_json({"corrections": found})
    elif found:
        zone = backend.zone(tz)
        lines = [_line(correction, zone) for correction in found]
        output.print_table(["Id", "Kind", "What", "When", "Person", "By", "State", "Note"], lines, right={0})
    else:
        click.echo("There is no correction.")


def _line(correction: Correction, zone: ZoneInfo) -> TableRow:
    person = "" if correction.person in (None, "me") else str(correction.person)
    state = "undone" if correction.undone_at else ""
    if correction.undone_by:
        state = f"undone by {correction.undone_by}"
    return TableRow(
        str(correction.id),
        f"import {correction.import_id}" if correction.import_id else correction.kind,
        _what(correction),
        _when(correction, zone),
        person,
        correction.made_by or "",
        state,
        correction.note or "",
    )


def _what(correction: Correction) -> str:
    subject = correction.client or correction.project or f"session {correction.session_id}"
    if about := ", ".join(filter(None, [correction.session_title, correction.session_project])):
        subject = f"{subject} ({about})"
    return f"{subject} to {correction.to}" if correction.to else subject


def _when(correction: Correction | CorrectionPreview, zone: ZoneInfo) -> str:
    if isinstance(correction, Correction) and correction.date:
        return str(correction.date)
    ends = {"from": correction.start, "until": correction.end}
    given = [f"{word} {in_zone(at, zone):%Y-%m-%d %H:%M}" for word, at in ends.items() if at]
    return " ".join(given) or "for all time"


def _show_effects(answer: Correction | CorrectionPreview, as_json: bool) -> None:
    if as_json:
        output.print_json(answer)
    else:
        _print_effects([*answer.effects, *answer.supplements])
    output.warn(*answer.notices)
