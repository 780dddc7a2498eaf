"""`minutebook person`."""

import sys

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.output import TableRow
from minutebook.common.clock import parse_instant, to_datetime
from minutebook.common.text import plain


@click.group()
def person() -> None:
    """See whose time the store has, and rename or merge people."""


@person.command("list")
@options.as_json
@with_backend()
def list_people(backend: Backend, as_json: bool) -> None:
    """Show each person, and when their machines last synced."""
    everyone = backend.people()
    if as_json:
        output.print_json({"people": everyone})
        return
    if not everyone:
        click.echo("Nobody has any time or a token yet.")
        return

    zone = backend.zone()
    lines = []
    for each in everyone:
        for machine in each.machines:
            at = to_datetime(parse_instant(machine.last_sync_at)).astimezone(zone)
            lines.append(TableRow([each.name, machine.name, f"{at:%Y-%m-%d %H:%M}"]))
        if not each.machines:
            lines.append(TableRow([each.name, "", "never"]))
    output.print_table(["Person", "Machine", "Last sync"], lines)


@person.command("rename")
@click.argument("old")
@click.argument("new")
@click.option("--yes", is_flag=True, help="Don't ask at a terminal before a merge.")
@options.as_json
@with_backend()
def rename_person(backend: Backend, old: str, new: str, yes: bool, as_json: bool) -> None:
    """Give all that is OLD's to NEW. If NEW is known, the two are merged, and OLD's tokens are revoked."""
    is_a_merge = old != new and {old, new} <= {each.name for each in backend.people()}
    if is_a_merge and not yes and sys.stdin.isatty():
        question = (
            f"The tokens of {old!r} are revoked, and the rates and corrections of each then hold for both. "
            f"That can't be undone. Merge {old!r} into {new!r}?"
        )
        click.confirm(plain(question), abort=True, err=True)
    renamed = backend.rename_person(old, new)
    if as_json:
        output.print_json(renamed)
    else:
        click.echo(plain(f"The time of {old!r} is now that of {renamed.name!r}, and so is what comes later."))
