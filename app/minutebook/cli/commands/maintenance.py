"""The commands that delete minutes."""

from functools import partial

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, OnStore, with_backend
from minutebook.common.clock import parse_instant, to_datetime
from minutebook.common.refusals import unless_refused
from minutebook.common.text import counted, duration, plain
from minutebook.config.settings import Settings
from minutebook.models import Sweep
from minutebook.models.ledger import ProjectPurge


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count.")
@click.option("--force", is_flag=True, help="Also sweep time that a client could still be billed for.")
@options.as_json
@options.with_settings("database", "retention_days")
def sweep(settings: Settings, dry_run: bool, force: bool, as_json: bool) -> None:
    """Turn the days that are past retention into totals, and delete their minutes."""
    from minutebook.backend import sweeping

    options.warn_of_own_store(settings)
    with OnStore(settings) as backend:
        result = backend.run(partial(sweeping.sweep, dry_run=dry_run, force=force))
    if as_json:
        output.print_json(result)
    elif result.cutoff is None:
        click.echo("Nothing to delete: `retention_days` is 0, which keeps everything.")
    else:
        verb = "Would delete" if dry_run else "Deleted"
        first_kept = to_datetime(parse_instant(result.cutoff)).astimezone(settings.zone_or_utc()).date()
        click.echo(f"{verb} {counted(result.deleted, 'minute')} from before {first_kept}.")
        if result.held_by:
            click.echo(plain(why_held(result)))


def why_held(sweep: Sweep) -> str:
    return (
        f"Days from {sweep.held_from} on are kept past retention, for unbilled time of "
        f"{', '.join(map(repr, sweep.held_by))}. `minutebook statement close` lets the sweep go on, "
        "and `minutebook sweep --force` gives that time up."
    )


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1)
@click.option("--project", help="Erase the editor time of this project, and no session.")
@click.option("--totals", is_flag=True, help="With --project, also erase the totals of its swept days.")
@click.option("--person", help="Whose project it is. It is yours by default.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
@options.as_json
@with_backend()
def purge(
    backend: Backend,
    ids: tuple[str, ...],
    project: str | None,
    totals: bool,
    person: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase sessions and their minutes, or a project's editor time and totals, for good."""
    if bool(ids) == bool(project) or ((person or totals) and not project):
        raise click.UsageError(
            "Give either the sessions' ids, or --project and perhaps --totals and --person."
        )
    _warn_of_backups(backend)
    if project:
        _purge_project(
            backend,
            project,
            person or backend.whoami(backend.settings.named_person).person,
            totals,
            yes,
            as_json,
        )
    else:
        _purge_sessions(backend, ids, yes, as_json)


def _warn_of_backups(backend: Backend) -> None:
    backups = None
    with unless_refused("admins_only"):
        backups = backend.backups()
    if backups is None:
        output.warn("A purge deletes any backup of the server's that is in an older format.")
    for backup in backups or ():
        if not backup.can_be_purged:
            output.warn(f"A purge deletes the backup {backup.file}, which is in an older format or damaged.")


def _purge_project(
    backend: Backend, project: str, person: str, totals: bool, yes: bool, as_json: bool
) -> None:
    asked = options.checked({"project": project, "person": person}, ProjectPurge)
    found = [known for known in backend.projects(person=person) if project in (known.name, *known.roots)]
    minutes = sum(known.editor_minutes for known in found)
    time = duration(minutes)
    if not yes:
        swept = ", and the totals of its swept days" if totals else ""
        question = f"Erase {time} of editor time in {project!r}, also from open bills{swept}?"
        click.confirm(f"{question} Sync won't bring it back.", abort=True, err=True)

    # The totals go first, while the editor time still tells which root is the project's.
    days = backend.purge_totals(asked.project, asked.person) if totals else 0
    deleted = backend.purge_editor_time(asked.project, asked.person)
    if as_json:
        output.print_json({"deleted": deleted, "swept_days": days} if totals else {"deleted": deleted})
        return

    if days:
        click.echo(f"Erased its totals of {counted(days, 'swept day')}.")
    if deleted:
        click.echo(f"Erased {time} in the editor: {counted(deleted, 'minute')} with a save or a heartbeat.")
    elif days:
        return
    elif minutes:
        click.echo(
            f"Nothing was erased: the editor time in {project!r} was moved there, or has been swept. "
            "Give the project that it came from, which `minutebook correct list` has, or add --totals."
        )
    else:
        click.echo(
            f"Nothing was erased: {project!r} has no editor time. `minutebook projects` has the names."
        )


def _purge_sessions(backend: Backend, ids: tuple[str, ...], yes: bool, as_json: bool) -> None:
    wanted = list(dict.fromkeys(ids))
    what = counted(len(wanted), "session")

    sessions = [backend.session(session_id) for session_id in wanted]
    statements = None
    with unless_refused("admins_only"):
        statements = [backend.statements(session_id=session_id) for session_id in wanted]
    if statements is None:
        output.warn("Any statement that has billed this work keeps its titles, branches and projects.")
    for number in sorted({summary.number for own in statements or () for summary in own}):
        output.warn(
            f"Statement {number} keeps its text, with the titles, branches and projects of this work."
        )
    if not yes:
        minutes = counted(sum(session.active_minutes for session in sessions), "minute")
        click.confirm(f"Erase {what} and {minutes}? Sync won't bring them back.", abort=True, err=True)
    deleted = backend.purge(*wanted)
    if as_json:
        output.print_json({"sessions": len(wanted), "deleted": deleted})
    else:
        click.echo(f"Erased {what} and {counted(deleted, 'minute')}.")
