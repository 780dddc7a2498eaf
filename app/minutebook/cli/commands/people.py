"""`minutebook person` and `minutebook token`."""

import sys
from shlex import quote
from typing import get_args

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.output import TableRow
from minutebook.common.clock import in_zone
from minutebook.common.text import plain
from minutebook.common.values import DEFAULT_PERSON
from minutebook.models import NewToken, Role


@click.group()
def person() -> None:
    """See whose time the store has, and rename or merge people."""


@person.command("list")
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
            at = in_zone(machine.last_sync_at, zone)
            lines.append(TableRow(each.name, machine.name, f"{at:%Y-%m-%d %H:%M}"))
        if not each.machines:
            lines.append(TableRow(each.name, "", "never"))
    output.print_table(["Person", "Machine", "Last sync"], lines)


@person.command("rename")
@click.argument("old")
@click.argument("new")
@click.option("--yes", is_flag=True, help="Don't ask at a terminal before a merge.")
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
    text = f"The time of {old!r} is now that of {renamed.name!r}, and so is what comes later."
    output.show(as_json, renamed, text)


@click.group()
def token() -> None:
    """Give each person on a shared server a token of their own."""


@token.command()
@click.option("--person", required=True, metavar="NAME", help="Whose it is, as timesheets are to name them.")
@click.option(
    "--role",
    type=options.choice(*get_args(Role)),
    default="member",
    show_default=True,
    help="A member reaches their own time, an admin everything, a calendar one person's feed, "
    "and an editor posts their heartbeats.",
)
@with_backend()
def create(backend: Backend, person: str, role: str, as_json: bool) -> None:
    """Make a token, and show it this once."""
    new = options.checked({"person": person, "role": role}, NewToken)
    is_the_first = role != "calendar" and all(info.role == "calendar" for info in backend.tokens())
    if is_the_first:
        _offer_own_time(backend, new.person.strip(), may_ask=not as_json)
    made = backend.create_token(new.person, new.role)
    if as_json:
        output.print_json(made)
    else:
        click.echo(made.token)
        url = backend.settings.url
        use = {
            "calendar": f"The feed is at {url}/calendar.ics?token= and then this token",
            "editor": f"Set it as `api_key` in their ~/.wakatime.cfg, with `api_url = {url}/wakatime`",
        }.get(role, "Set it as `token` on their machines")
        output.tell(
            plain(f"That is token {made.id}, for {made.person!r} as {role}. {use}. It isn't shown again.")
        )
    if not (backend.settings.needs_token if role == "calendar" else backend.settings.token):
        output.warn(
            "A person's token holds only on a server that has `token` set, and these settings have none."
        )


def _offer_own_time(backend: Backend, person: str, may_ask: bool) -> None:
    """The first token is often for the one who has worked as `me` so far."""
    has_time = any(each.name == DEFAULT_PERSON and each.has_work for each in backend.people())
    if person == DEFAULT_PERSON or not has_time:
        return
    said = f"The time so far is stored as {DEFAULT_PERSON!r}."
    if not (may_ask and sys.stdin.isatty()):
        command = f"minutebook person rename {DEFAULT_PERSON} {quote(person)}"
        output.tell(plain(f"{said} If that is {person!r}, run `{command}`."))
    elif click.confirm(plain(f"{said} Is that {person!r}, who should have it?"), err=True):
        backend.rename_person(DEFAULT_PERSON, person)


@token.command("list")
@with_backend()
def list_tokens(backend: Backend, as_json: bool) -> None:
    """Show who has a token."""
    every = backend.tokens()
    if as_json:
        output.print_json({"tokens": every})
    elif every:
        lines = [
            TableRow(str(info.id), info.person, info.role, info.created_at[:10], (info.revoked_at or "")[:10])
            for info in every
        ]
        output.print_table(["Id", "Person", "Role", "Created", "Revoked"], lines, right={0})
    else:
        click.echo("There is no token yet. `minutebook token create --person NAME` makes one.")


@token.command()
@click.argument("token_id", metavar="ID", type=click.IntRange(1))
@with_backend()
def revoke(backend: Backend, token_id: int, as_json: bool) -> None:
    """Refuse a token from now on. Its person's time stays."""
    revoked = backend.revoke_token(token_id)
    output.show(as_json, revoked, f"Revoked token {revoked.id}, of {revoked.person!r}.")
