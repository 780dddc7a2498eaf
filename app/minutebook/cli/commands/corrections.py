"""`minutebook correct`."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.commands.imports import import_time
from minutebook.cli.days import date_option, with_days
from minutebook.cli.effects import print_effects
from minutebook.cli.options import Command
from minutebook.cli.output import TableRow
from minutebook.common.text import counted, plain
from minutebook.models import Correction, CorrectionKind, CorrectionPreview, NewCorrection


@click.group()
def correct() -> None:
    """Correct what is billed. The ledger stays as it is, and each correction can be undone.

    A TIME is in the zone of your reports, as in 14:30, 2:30pm or "2026-08-18 14:30". Without a day, it is on
    --date, or today.
    """


def _with(*added: Command) -> Command:
    """Add these options, and those that every new correction has."""
    return options.stacked(
        *added,
        click.option("--person", help="Whose time. Added time is yours, and the others cover everyone's."),
        options.time_zone,
        click.option("--dry-run", is_flag=True, help="Only show what it would do to the amounts."),
        options.as_json,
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
@options.as_json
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
        if as_json:
            output.print_json(whole)
        else:
            restored = f", and {whole.restored:,} that it had replaced restored" if whole.restored else ""
            click.echo(f"Import {whole.id} is undone: {counted(whole.undone, 'correction')}{restored}.")
    else:
        raise click.UsageError("Give either a correction's ID, or --import ID.")


correct.add_command(import_time)


@correct.command("list")
@click.option("--person", help="Only those that name this person.")
@options.time_zone
@options.as_json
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
        [
            str(correction.id),
            f"import {correction.import_id}" if correction.import_id else correction.kind,
            _what(correction),
            _when(correction, zone),
            person,
            correction.made_by or "",
            state,
            correction.note or "",
        ]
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
    given = [
        f"{word} {datetime.fromisoformat(at).astimezone(zone):%Y-%m-%d %H:%M}"
        for word, at in ends.items()
        if at
    ]
    return " ".join(given) or "for all time"


def _show_effects(answer: Correction | CorrectionPreview, as_json: bool) -> None:
    if as_json:
        output.print_json(answer)
    else:
        print_effects([*answer.effects, *answer.supplements])
    for notice in answer.notices:
        output.warn(notice)
