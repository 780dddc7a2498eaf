"""The commands that look after the store: backups, copies, the sweep and purges."""

import asyncio
from collections.abc import Coroutine, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, OnStore, with_backend
from minutebook.common.cancellation import until_stopped
from minutebook.common.clock import in_zone
from minutebook.common.text import counted, duration, plain
from minutebook.config.settings import Settings
from minutebook.errors import unless_refused
from minutebook.models import Sweep
from minutebook.models.ledger import ProjectPurge

if TYPE_CHECKING:
    from minutebook.store.backups.restoring import Restored
    from minutebook.store.backups.writing import Contents


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@options.as_json
@options.with_settings("database")
def backup(settings: Settings, file: Path, as_json: bool) -> None:
    """Write the store to a new SQLite file, even while the server runs."""
    from minutebook.store.backups.writing import write_backup
    from minutebook.store.db.database import open_source
    from minutebook.store.db.location import Location

    if ":/" in file.as_posix() and not file.drive:
        raise click.BadParameter("A backup is a file. `copy-to` takes a URL.", param_hint="FILE")
    target = file.expanduser().absolute()
    options.warn_of_own_store(settings)

    async def main() -> None:
        async with open_source(settings.database) as store:
            contents = await write_backup(store, target)
        original = Location.parse(settings.database)
        output.show(as_json, contents, f"Backed up {_held(contents)} from {original} to {target}")

    _run(main())


@click.command()
@click.argument("target", metavar="DATABASE")
@options.as_json
@options.with_settings("database")
def copy_to(settings: Settings, target: str, as_json: bool) -> None:
    """Copy the store into an empty one: a file, or a postgresql:// URL."""
    from minutebook.store.backups.writing import copy
    from minutebook.store.db.database import open_source, open_store
    from minutebook.store.db.location import Location

    options.warn_of_own_store(settings)

    async def main() -> None:
        async with open_source(settings.database) as source, open_store(target, is_a_target=True) as empty:
            contents = await copy(source, empty)
        original = Location.parse(settings.database)
        output.show(as_json, contents, f"Copied {_held(contents)} from {original} to {empty.location}")

    _run(main())


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--yes", is_flag=True, help="Don't ask first.")
@options.as_json
@options.with_settings("database")
def restore(settings: Settings, file: Path | None, yes: bool, as_json: bool) -> None:
    """Put the newest backup, or FILE, in the store's place.

    The present store is set aside. Its purges, tokens and statements are carried over.
    """
    from minutebook.agents import SHORT_IDS
    from minutebook.ledger.backups import Backups
    from minutebook.store.backups import restoring
    from minutebook.store.db.database import open_store
    from minutebook.store.db.location import Location

    options.warn_of_own_store(settings)
    clock = options.clock()
    chosen = file.expanduser().absolute() if file else restoring.newest_backup(settings.database)
    if not yes:
        question = f"Replace the store {Location.parse(settings.database)} with {chosen}?"
        click.confirm(plain(question), abort=True, err=True)

    async def main() -> None:
        restored = await restoring.restore(settings.database, chosen, SHORT_IDS, clock())
        async with open_store(settings.database) as store:
            await Backups(store, settings, clock).after("restore")
        output.show(as_json, restored, *_what_was_restored(restored))

    _run(main())


def _what_was_restored(restored: "Restored") -> Iterator[str]:
    yield f"Restored {_held(restored)} from {restored.backup}"
    carried = restored.carried_over
    counts = {"purge": carried.purges, "token": carried.tokens, "statement": carried.statements}
    counts["correction"] = carried.corrections
    if news := [counted(count, noun) for noun, count in counts.items() if count]:
        yield f"Carried over what has changed since: {', '.join(news)}."
    if restored.set_aside:
        yield f"The store as it was is now {restored.set_aside}"
    yield "Clients, other corrections and posted time are as they were in that backup."
    yield "The next sync reads again what the transcripts still have of the time since."


def _run(job: Coroutine[None, None, None]) -> None:
    """A copy that is cut short is cleared away."""
    if not asyncio.run(until_stopped(job)):
        raise click.Abort


def _held(store: "Contents | Restored") -> str:
    return f"{counted(store.sessions, 'session')} and {counted(store.minutes, 'minute')}"


@click.command()
@click.option("--dry-run", is_flag=True, help="Only count.")
@click.option("--force", is_flag=True, help="Also sweep time that a client could still be billed for.")
@options.as_json
@options.with_settings("database", "retention_days")
def sweep(settings: Settings, dry_run: bool, force: bool, as_json: bool) -> None:
    """Turn the days that are past retention into totals, and delete their minutes."""
    from minutebook.backend import upkeep

    options.warn_of_own_store(settings)
    with OnStore(settings) as backend:
        result = backend.opened.run(partial(upkeep.sweep, dry_run=dry_run, force=force))
    if result.cutoff:
        verb = "Would delete" if dry_run else "Deleted"
        first_kept = in_zone(result.cutoff, settings.zone_or_utc()).date()
        lines = [f"{verb} {counted(result.deleted, 'minute')} from before {first_kept}."]
    else:
        lines = ["Nothing to delete: `retention_days` is 0, which keeps everything."]
    if result.held_by:
        lines.append(why_held(result))
    output.show(as_json, result, *lines)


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
        person = person or backend.whoami(backend.settings.named_person).person
        _purge_project(backend, project, person, totals, yes, as_json)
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
    text = f"Erased {what} and {counted(deleted, 'minute')}."
    output.show(as_json, {"sessions": len(wanted), "deleted": deleted}, text)
