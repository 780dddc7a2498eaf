"""What is found, wired and failing on this machine. It never creates a store, and stores nothing."""

import asyncio
import os
import shlex
import shutil
from collections import Counter
from contextlib import aclosing

import msgspec
from msgspec import Struct

from minutebook import paths
from minutebook.agents import AGENTS
from minutebook.agents.base import Agent, Role
from minutebook.client import Client
from minutebook.clock import format_optional
from minutebook.delivery import Checkpoint
from minutebook.errors import MinutebookError
from minutebook.hook import failures, wiring
from minutebook.settings import Settings
from minutebook.store import deliveries, jobs
from minutebook.store.database import open_store
from minutebook.store.location import Location
from minutebook.sync import discovery, workers
from minutebook.sync.reading import Job
from minutebook.sync.remote import ServerSink
from minutebook.values import MAX_PATH, storable


class Place(Struct):
    """A store or a server. `last_sync_at` is any machine's, and `files` counts those it has from this one."""

    location: str
    reachable: bool = False
    last_sync_at: str | None = None
    files: int = 0
    error: str | None = None


class AgentCheck(Struct):
    agent: str
    folder: str
    exists: bool
    files: int = 0
    hooks_wired: bool = False
    hooks_problem: str | None = None
    unknown_types: dict[str, int] = {}


class HookFailure(Struct):
    at: str
    source: str
    error: str


class Checkup(Struct):
    settings_file: str | None
    store: Place
    server: Place
    agents: list[AgentCheck]
    unreadable: list[discovery.FileProblem]
    last_hook_failure: HookFailure | None


async def examine(settings: Settings) -> Checkup:
    checkpoints: list[Checkpoint] = []
    store, server = await _store(settings, checkpoints), await _server(settings, checkpoints)
    known = {each.path: each for each in checkpoints}
    transcripts, unreadable = discovery.find()
    unknown = {name: Counter[str]() for name in AGENTS}
    # The counts so far are in the checkpoints, so only what sync hasn't seen is read.
    async with aclosing(
        workers.readings([Job(each, known.get(each.name)) for each in transcripts])
    ) as batches:
        async for readings, _ in batches:
            for reading in readings:
                unknown[reading.transcript.agent].update(reading.state.unknown_types)
                if reading.error:
                    unreadable.append(discovery.FileProblem(reading.transcript.name, reading.error))
    files = Counter(each.agent for each in transcripts if each.role is not Role.TITLES)
    agents = [
        AgentCheck(
            name,
            storable(str(agent.home()), MAX_PATH),
            os.path.isdir(agent.home()),
            files[name],
            *_hooks(agent),
            dict(unknown[name]),
        )
        for name, agent in AGENTS.items()
    ]
    config = paths.config_file()
    return Checkup(
        str(config) if config.exists() else None, store, server, agents, unreadable, _last_failure()
    )


async def _store(settings: Settings, checkpoints: list[Checkpoint]) -> Place:
    location = Location.parse(settings.database)
    place = Place(str(location))
    if location.path is None or os.path.exists(location.path):
        try:
            async with open_store(settings.database, patience=2) as store:
                place.last_sync_at = format_optional((await store.read(jobs.last_runs)).get("sync"))
                checkpoints += (own := await store.read(deliveries.load_checkpoints, settings.machine))
            place.reachable, place.files = True, len(own)
        except MinutebookError as error:
            place.error = str(error)
    return place


async def _server(settings: Settings, checkpoints: list[Checkpoint]) -> Place:
    place = Place(settings.url)
    try:
        with Client(settings.url, settings.token or settings.read_token, timeout=3) as client:
            place.last_sync_at = (await asyncio.to_thread(client.health)).last_sync_at
            place.reachable = True
            checkpoints += (own := await ServerSink(client, patience=0).checkpoints(settings.machine))
            place.files = len(own)
    except MinutebookError as error:
        place.error = str(error)
    return place


def _hooks(agent: Agent) -> tuple[bool, str | None]:
    try:
        commands = wiring.wired(agent)
        programs = {shlex.split(command)[0] for command in commands.values()}
    except (MinutebookError, ValueError) as error:
        return False, str(error)
    again = f"Run `minutebook hooks install {agent.name}`."
    if gone := [each for each in programs if os.path.isabs(each) and not shutil.which(each)]:
        return False, f"They run {gone[0]}, which is gone. {again}"
    if commands and (missing := [event for event in agent.hooks.events if event not in commands]):
        return False, f"There is none for {', '.join(missing)}. {again}"
    return bool(commands), None


def _last_failure() -> HookFailure | None:
    try:
        return msgspec.json.decode(failures.file().read_bytes(), type=HookFailure)
    except (OSError, msgspec.DecodeError):
        return None
