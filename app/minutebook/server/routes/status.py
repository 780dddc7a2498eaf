"""The routes that describe the service: its health, its metrics, and what the dashboard draws by."""

from datetime import date
from typing import Any, Literal

from litestar import Response, Router, get
from msgspec import Struct
from prometheus_client import generate_latest

from minutebook import __version__
from minutebook.agents import AGENTS
from minutebook.agents.base.agent import Agent
from minutebook.backend.clients import destinations_for
from minutebook.backend.local import Caller
from minutebook.calls.describing import Access
from minutebook.common import shells
from minutebook.common.clock import SECOND, format_optional
from minutebook.common.values import MAX_PATH, storable
from minutebook.config import paths
from minutebook.errors import Unavailable
from minutebook.models import Health, Role
from minutebook.server.intake import SEE_THE_LOG
from minutebook.server.requests import JsonRequest
from minutebook.server.routes import handlers_in
from minutebook.store import people
from minutebook.store.billing import clients
from minutebook.store.catalog import listing, search
from minutebook.store.db.engines import require_same_format
from minutebook.store.ledger import jobs
from minutebook.sync.outcome import holds_work
from minutebook.sync.syncer import Syncer
from minutebook.timeline.period import choose_period


@get("/health", access=Access.PUBLIC, takes_any_query=True)
async def health(request: JsonRequest) -> Health:
    """Whether the store can be read, whether sync or backups fail, and when sync and the sweep last ran."""
    service = request.service
    caller = request.scope["user"]
    # A cause names the store's place.
    may_know = isinstance(caller, Caller) and caller.member is None

    def read(connection: Any) -> tuple[dict[str, int], str | None]:
        require_same_format(connection, service.store.location)
        return jobs.last_runs(connection), jobs.backup_error(connection)

    try:
        runs, backup_error = await service.store.read_on_loop(read)
    except Unavailable as error:
        if may_know:
            raise
        cause = "The server needs a restart." if error.code.startswith("store_too_") else SEE_THE_LOG
        raise Unavailable(f"The store can't be used. {cause}", error.code) from error

    health = Health(
        status="ok",
        version=__version__,
        syncing=service.syncing,
        last_sync_at=format_optional(runs.get("sync")),
        last_sweep_at=format_optional(runs.get("sweep")),
        needs_token=service.settings.needs_token,
        demo=service.demo,
        backup_error=backup_error and (backup_error if may_know else SEE_THE_LOG),
    )
    if failure := service.intake.failure:
        health.sync_failing_since = format_optional(failure.since)
        health.sync_error = failure.cause if may_know else SEE_THE_LOG
    return health


@get("/metrics", media_type="text/plain")
async def metrics(request: JsonRequest) -> Response[bytes]:
    """Prometheus metrics."""
    service = request.service
    runs = await service.store.read(jobs.last_runs)
    for job, finished_at in runs.items():
        service.metrics.last_success.labels(job).set(finished_at / SECOND)
    return Response(generate_latest(service.metrics.registry), media_type="text/plain; version=0.0.4")


class KnownAgent(Struct):
    name: str
    """As `agent` has it everywhere."""
    label: str
    """Its name for people to read."""
    is_live_without_hooks: bool
    """Whether its state shows with no hook installed."""
    has_hooks: bool
    """Whether Minutebook has hooks for it."""
    folders: list[str]
    """Where this server looks for its transcripts."""


class Setup(Struct):
    """What the dashboard draws by."""

    timezone: str
    today: date
    """The server's date."""
    now: int
    """The server's time, in milliseconds since 1970."""
    retention_days: int
    """The setting of this name."""
    gap_minutes: int
    """The setting of this name."""
    attention_minutes: int
    """The setting of this name."""
    can_write: bool
    """Whether the caller may change anything."""
    role: Role | Literal["reader"]
    has_token: bool
    """Whether people's tokens hold on this server."""
    calendar: str | None
    """The feed's relative address, or null if it needs a calendar token."""
    agents: list[KnownAgent]
    """The agents that are worth naming."""
    command: str
    """How to run Minutebook in a shell on the server's machine."""
    settings_file: str
    """Where the server's settings are."""
    person: str
    """Whom the page calls you, and whose time is added unless another is named."""
    reads_transcripts: bool
    """Whether the server syncs its own machine."""
    has_found_transcripts: bool
    """Whether it has found any there."""
    has_clients: bool
    """Whether any client is set up."""
    has_work: bool
    """Whether the caller can see any session or time at all."""
    people: list[str]
    """On a team's server, those whose time the caller can see. It is empty where one person works alone."""


class Projects(Struct):
    projects: list[str]
    """Their names."""


class Destinations(Struct):
    names: list[str]
    """Those of clients and of projects."""


@get("/dashboard/setup", access=Access.MEMBERS)
async def setup(request: JsonRequest) -> Setup:
    """The settings that the dashboard draws by."""
    service = request.service
    settings = service.settings
    caller = request.caller
    bridge = service.bridge
    # A member has no business on the server's own machine.
    syncer = None if caller.member else service.syncer
    zone = settings.zone()
    now = service.clock()
    in_use = await service.store.read(listing.agents, caller.member)
    in_use |= {session.origin.agent for session in bridge.within(bridge.workspaces.all, caller.member)}
    known = await service.store.read(people.overview)
    # Someone who works alone may sync under another name than the server's.
    only_person = known.names[0] if known.names and not known.is_team else None
    # Then the page says where it looked.
    is_first_run = syncer is not None and not (in_use or service.has_found_transcripts)
    named = [
        agent for agent in AGENTS.values() if agent.name in in_use or agent.is_worth_naming() or is_first_run
    ]
    posted = [KnownAgent(name, name, False, False, []) for name in sorted(in_use - AGENTS.keys())]
    return Setup(
        timezone=str(zone),
        today=choose_period(now, zone).last,
        now=now,
        retention_days=settings.retention_days,
        gap_minutes=settings.gap_minutes,
        attention_minutes=settings.attention_minutes,
        can_write=caller.role != "reader",
        role=caller.role,
        has_token=bool(settings.token),
        calendar=None if settings.needs_token else "calendar.ics",
        agents=[*(_known(agent, syncer) for agent in named), *posted],
        command="minutebook" if caller.member else storable(shells.own_command_as_typed(), MAX_PATH),
        settings_file="config.toml" if caller.member else storable(str(paths.config_file()), MAX_PATH),
        person=caller.person or only_person or bridge.new_names.get(settings.person, settings.person),
        reads_transcripts=syncer is not None,
        has_found_transcripts=service.has_found_transcripts,
        has_clients=bool(settings.clients or await service.store.read(clients.every)),
        has_work=bool(in_use) or any(caller.member in (None, person) for person in known.with_own_time),
        people=[name for name in known.names if known.is_team and caller.member in (None, name)],
    )


@get("/dashboard/projects", access=Access.MEMBERS)
async def catalog_projects(request: JsonRequest) -> Projects:
    """The projects that the catalog can be narrowed to."""
    return Projects(await request.service.store.read(search.projects, request.caller.member))


@get("/dashboard/destinations", access=Access.MEMBERS)
async def destinations(request: JsonRequest) -> Destinations:
    """The clients and projects that the caller may add or move time to."""
    return Destinations(await destinations_for(request.backend))


def _known(agent: Agent, syncer: Syncer | None) -> KnownAgent:
    searched = [searched for searched in syncer.search_paths if searched.agent is agent] if syncer else []
    folders = [storable(str(place.path), MAX_PATH) for place in searched if holds_work(place)]
    return KnownAgent(agent.name, agent.label, agent.is_live_without_hooks, agent.hooks is not None, folders)


router = Router("/", tags=["Service"], route_handlers=handlers_in(globals()))
