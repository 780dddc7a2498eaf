"""The commands that delete minutes."""

import asyncio

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.common.refusals import unless_refused
from minutebook.common.text import counted, duration
from minutebook.config.settings import Settings
from minutebook.models.ledger import EditorPurge


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count.")
@options.as_json
@options.with_settings("database", "retention_days")
def sweep(settings: Settings, dry_run: bool, as_json: bool) -> None:
    """Delete the minutes that are past retention."""
    from minutebook.ledger import sweeping
    from minutebook.store.db.database import open_store

    options.warn_of_own_store(settings)

    async def main() -> sweeping.Sweep:
        async with open_store(settings.database) as store:
            return await sweeping.sweep(store, settings.retention_days, options.clock()(), dry_run=dry_run)

    result = asyncio.run(main())
    if as_json:
        output.print_json(result)
    elif result.cutoff is None:
        click.echo("Nothing to delete: `retention_days` is 0, which keeps everything.")
    else:
        verb = "Would delete" if dry_run else "Deleted"
        click.echo(f"{verb} {counted(result.deleted, 'minute')} from before {result.cutoff}.")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1)
@click.option("--project", help="Erase the editor time of this project, and no session.")
@click.option("--person", help="Whose editor time. It is yours by default.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
@options.as_json
@with_backend()
def purge(
    backend: Backend, ids: tuple[str, ...], project: str | None, person: str | None, yes: bool, as_json: bool
) -> None:
    """Erase sessions and their minutes, or a project's editor time, for good."""
    if bool(ids) == bool(project) or (person and not project):
        raise click.UsageError("Give either the sessions' ids, or --project and perhaps --person.")
    _warn_of_backups(backend)
    if project:
        _purge_editor_time(backend, project, person or backend.settings.person, yes, as_json)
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


def _purge_editor_time(backend: Backend, project: str, person: str, yes: bool, as_json: bool) -> None:
    asked = options.checked({"project": project, "person": person}, EditorPurge)
    found = [known for known in backend.projects(person=person) if project in (known.name, *known.roots)]
    minutes = sum(known.editor_minutes for known in found)
    time = duration(minutes)
    if not yes:
        question = (
            f"Erase {time} of editor time in {project!r}, also from open bills? Sync won't bring it back."
        )
        click.confirm(question, abort=True, err=True)
    deleted = backend.purge_editor_time(asked.project, asked.person)
    if as_json:
        output.print_json({"deleted": deleted})
    elif deleted:
        click.echo(f"Erased {time} in the editor: {counted(deleted, 'minute')} with a save or a heartbeat.")
    elif minutes:
        click.echo(
            f"Nothing was erased: the editor time in {project!r} was moved there. "
            "Give the project that it came from, which `minutebook correct list` has."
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
