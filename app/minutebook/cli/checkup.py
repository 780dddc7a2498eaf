"""What is found, wired and failing on this machine. It never creates a store, and writes only to repair."""

import os
from collections import Counter
from contextlib import aclosing
from datetime import timedelta
from pathlib import Path

import msgspec
from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base.agent import Agent
from minutebook.agents.base.reader import Role
from minutebook.backend.local import LocalBackend
from minutebook.cli import probes
from minutebook.cli.probes import TargetCheck, check_targets, suggested_moves
from minutebook.cli.unshared import has_yet_to_choose, unshared_projects
from minutebook.client import AsyncClient
from minutebook.collector.sink import outlet_to
from minutebook.common import systems
from minutebook.common.clock import Clock, format_optional, milliseconds
from minutebook.common.values import MAX_PATH, storable
from minutebook.config import paths
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError, NotFound, unless_refused
from minutebook.hook import trail_files
from minutebook.ledger.ledger import Ledger
from minutebook.messages import Checkpoint
from minutebook.models import Check, ProjectInfo, Sweep
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.db.database import Store, open_source
from minutebook.store.db.location import Location
from minutebook.store.ledger import hours, jobs, requests
from minutebook.store.ledger.hours import Drift
from minutebook.sync import discovery, editor_history
from minutebook.sync.reading import KnownFiles, read_in_batches
from minutebook.timeline.period import choose_period
from minutebook.usage.prices import unused_prices

_RECENT_DAYS = 62
_OPEN_UNDER_WSL = (
    "Under WSL, every user of this Windows machine can reach the server. To keep them out, set `token`."
)


class SinkCheck(Struct):
    """A store or a server. `last_sync_at` is any machine's, and `files` counts those it has from this one."""

    location: str
    reachable: bool = False
    last_sync_at: str | None = None
    files: int = 0
    error: str | None = None
    # It can be read, but minutes can't be stored.
    sync_error: str | None = None
    backup_error: str | None = None
    # What the next sweep would do.
    sweep: Sweep | None = None
    # Of a store: the file that `restore` would take.
    newest_backup: str | None = None
    # Of a store: what differs from its source, and what `--repair` has just put right.
    drift: Drift | None = None
    repaired: Drift | None = None


class AgentCheck(Struct):
    agent: str
    exists: bool
    files: int = 0
    hooks_wired: bool = False
    hooks_problem: str | None = None
    unknown_types: dict[str, int] = {}
    # Every folder of this agent's that exists.
    folders: list[str] = []
    last_hook_at: str | None = None
    unread_files: int = 0


class HookFailure(Struct):
    at: str
    source: str
    error: str


class Checkup(Struct):
    settings_file: str | None
    store: SinkCheck
    server: SinkCheck
    agents: list[AgentCheck]
    unreadable: list[discovery.FileProblem]
    last_hook_failure: HookFailure | None
    # Globs that miss or tie, and clients that hide one in the settings.
    client_problems: list[str]
    # Folders in the settings where there is nothing to read.
    missing_folders: list[discovery.FileProblem]
    notify: list[TargetCheck]
    # Prices in the settings that name no model in the store.
    price_problems: list[str]
    # Those of the bill since last month began, if there is any client.
    checks: list[Check]
    # The editors' histories of saves that are here, and whether `editors` has them read.
    editor_histories: list[str]
    reads_editors: bool
    # Set where a server without a token can't keep the machine's other users out.
    access_problem: str | None
    # The projects that stay on this machine, and whether that is all because none has been chosen yet.
    unshared_projects: list[ProjectInfo]
    needs_shared_projects: bool


class _SinkFindings(Struct):
    check: SinkCheck
    checkpoints: list[Checkpoint] = []
    client_problems: list[str] = []
    price_problems: list[str] = []
    checks: list[Check] = []


async def examine(
    settings: Settings, clock: Clock, sends_test: bool = False, repairs: bool = False
) -> Checkup:
    store = await _check_store(settings, clock, repairs)
    server = await _check_server(settings, clock)
    backend = server if settings.use_server else store
    agents = {name: _check_agent(agent, settings) for name, agent in AGENTS.items()}
    unreadable = await _check_transcripts(settings, agents, [*store.checkpoints, *server.checkpoints])
    config = paths.config_file()
    return Checkup(
        settings_file=str(config) if config.exists() else None,
        store=store.check,
        server=server.check,
        agents=list(filter(_is_worth_showing, agents.values())),
        unreadable=unreadable,
        last_hook_failure=_last_failure(),
        client_problems=backend.client_problems,
        missing_folders=discovery.missing_folders(settings),
        notify=check_targets(settings, clock, sends_test),
        price_problems=backend.price_problems,
        checks=backend.checks,
        editor_histories=[*map(editor_history.name_of, editor_history.histories())],
        reads_editors=settings.editors,
        access_problem=_OPEN_UNDER_WSL if systems.is_wsl() and not settings.needs_token else None,
        unshared_projects=await unshared_projects(settings, clock) if store.check.reachable else [],
        needs_shared_projects=has_yet_to_choose(settings),
    )


async def _check_store(settings: Settings, clock: Clock, repairs: bool) -> _SinkFindings:
    location = Location.parse(settings.database)
    check = SinkCheck(str(location))
    found = _SinkFindings(check)
    if newest := BackupFolder(location).newest():
        check.newest_backup = storable(str(newest.path), MAX_PATH)
    try:
        async with open_source(settings.database, timeout=2) as store:
            backend, ledger = LocalBackend(store, settings, clock), Ledger(store, settings, clock)
            if repairs:
                check.repaired = await store.write_alone(hours.repair_drift)
            check.drift = await store.read(hours.find_drift)
            check.last_sync_at = format_optional((await store.read(jobs.last_runs)).get("sync"))
            check.backup_error = await store.read(jobs.backup_error)
            check.sweep = await backend.preview_sweep()
            found.checkpoints = await ledger.checkpoints(settings.machine, settings.person)
            if not settings.use_server:
                clients = await store.read(backend.read_clients)
                found.client_problems = [*clients.problems(), *clients.doubts()]
                found.price_problems += unused_prices(settings.prices, await store.read(requests.model_names))
                await _check_billing(backend, found, settings, clock)
            check.sync_error = await _try_write_lock(store)
            check.reachable = True
            check.files = len(found.checkpoints)
    except NotFound:
        pass
    except MinutebookError as error:
        check.error = str(error)
    return found


async def _try_write_lock(store: Store) -> str | None:
    """Take the write lock and let it go. Gives the problem, if there is one."""
    try:
        await store.write_alone(lambda _: None)
    except MinutebookError as error:
        return str(error)
    return None


async def _check_server(settings: Settings, clock: Clock) -> _SinkFindings:
    check = SinkCheck(settings.url)
    found = _SinkFindings(check)
    try:
        async with AsyncClient(settings.url, settings.token_for_reading, timeout=3) as client:
            health = await client.health()
            check.reachable = True
            check.last_sync_at = health.last_sync_at
            check.backup_error = health.backup_error
            if health.sync_error:
                check.sync_error = f"Sync has failed since {health.sync_failing_since}. {health.sync_error}"
            if settings.use_server or not settings.sharing:
                async with outlet_to(client, settings, clock, retry_seconds=0) as outlet:
                    found.checkpoints = await outlet.sink.checkpoints(settings.machine, settings.person)
            check.files = len(found.checkpoints)
            with unless_refused("admins_only"):
                check.sweep = await client.preview_sweep()
            if settings.use_server:
                await _check_billing(client, found, settings, clock)
    except MinutebookError as error:
        check.error = str(error)
    return found


async def _check_billing(
    backend: AsyncClient | LocalBackend, found: _SinkFindings, settings: Settings, clock: Clock
) -> None:
    """Add the projects and clients that are in doubt, and the bill's checks since last month began."""
    projects = await backend.projects(days=_RECENT_DAYS)
    doubts = [project.problem for project in projects if project.problem]
    found.client_problems += [doubt for doubt in doubts if doubt not in found.client_problems]
    found.client_problems += suggested_moves(projects)
    # A member can't tell.
    has_clients = True
    with unless_refused("admins_only"):
        everyone = await backend.clients()
        has_clients = bool(everyone)
        for name in (client.name for client in everyone if client.hides_config):
            found.client_problems.append(
                f"The stored client {name!r} takes over from the one in `config.toml`."
            )
    if has_clients:
        today = choose_period(clock(), settings.zone()).last
        first = (today.replace(day=1) - timedelta(1)).replace(day=1)
        found.checks = (await backend.timesheet(first=first)).checks


def _check_agent(agent: Agent, settings: Settings) -> AgentCheck:
    roots = discovery.roots_of(agent, settings)
    existing = [storable(str(root), MAX_PATH) for root in roots if os.path.isdir(root)]
    check = AgentCheck(agent.name, exists=bool(existing), folders=existing)
    if agent.hooks:
        check.hooks_wired, check.hooks_problem = probes.check_wiring(agent)
        check.last_hook_at = format_optional(probes.last_arrival(agent))
    return check


def _is_worth_showing(check: AgentCheck) -> bool:
    has_news = check.files or check.unread_files or check.hooks_wired or check.hooks_problem
    return bool(has_news) or AGENTS[check.agent].is_worth_naming()


async def _check_transcripts(
    settings: Settings, agents: dict[str, AgentCheck], checkpoints: list[Checkpoint]
) -> list[discovery.FileProblem]:
    """Count each agent's files and unknown records, and look for work without hooks. Gives the unreadable."""
    worked_at = dict.fromkeys(agents, 0)
    transcripts, unreadable, strays = discovery.find(discovery.search_paths(settings))
    known = KnownFiles(checkpoints)
    # The counts so far are in the checkpoints, so only what sync hasn't seen is read.
    jobs = [known.job(transcript) for transcript in transcripts]
    async with aclosing(read_in_batches(jobs)) as batches:
        async for readings, _ in batches:
            for reading in readings:
                file = reading.transcript
                check = agents[file.agent]
                if file.role is not Role.EXTRAS:
                    check.files += 1
                check.unknown_types = dict(
                    Counter(check.unknown_types) + Counter(reading.state.unknown_types)
                )
                if reading.error:
                    check.unread_files += 1
                    unreadable.append(discovery.FileProblem(file.name, reading.error))
                else:
                    strays += discovery.unread_in(file, reading.state)[:1]
                # Other folders have other settings, and a record's time may be far off.
                if Path(file.path).is_relative_to(AGENTS[file.agent].main_root()):
                    latest = min(probes.last_work(reading.state), milliseconds(file.mtime_ns))
                    worked_at[file.agent] = max(worked_at[file.agent], latest)
    for stray in strays:
        agents[stray.agent or ""].unread_files += 1
        unreadable.append(discovery.FileProblem(stray.path, stray.error))
    for name, check in agents.items():
        if check.hooks_wired:
            check.hooks_problem = probes.check_arrival(AGENTS[name], worked_at[name])
    return unreadable


def _last_failure() -> HookFailure | None:
    try:
        return msgspec.json.decode(trail_files.failure_file().read_bytes(), type=HookFailure)
    except (OSError, msgspec.DecodeError):
        return None
