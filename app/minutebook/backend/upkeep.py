"""Looking after the store: the sweep, the list of backups, and purging a project."""

import asyncio
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import replace

from minutebook.backend.billing import read_inputs
from minutebook.backend.local import LocalBackend
from minutebook.billing.calculation.holds import holds
from minutebook.billing.inputs import Inputs
from minutebook.calls.describing import Nothing
from minutebook.common.clock import MINUTE, MINUTES_A_DAY, format_minute, local_time
from minutebook.common.folders import composed
from minutebook.common.values import MAX_INTEGER, MAX_PATH, storable
from minutebook.models import BackupInfo, BackupList, Purged, Sweep
from minutebook.models.ledger import ProjectPurge
from minutebook.store.db import files, formats
from minutebook.store.db.backup_folder import BackupFolder
from minutebook.store.ledger import editor_time, jobs
from minutebook.store.reports import requests
from minutebook.store.reports.requests import FoundRequests
from minutebook.store.reports.swept import with_swept_days
from minutebook.store.sweep import deleting, retention, totals
from minutebook.store.sweep.deleting import Plan, Premises
from minutebook.store.sweep.purging import purge_project
from minutebook.store.sweep.retention import Retention
from minutebook.timeline.adding_up import day_totals
from minutebook.timeline.minute_sets import overlaps
from minutebook.timeline.period import Period, midnight
from minutebook.timeline.work import Query
from minutebook.usage.costs import add_up_by_day

# It goes a week at a time. Each person's part of a week is planned from one snapshot, and carried out in one
# transaction if that snapshot still holds.

_WEEK = 7
# How often a week is planned, while syncs or posts keep changing it.
_MOST_TRIES = 3
# Long enough for another process that waits on the write lock to get its turn.
_PAUSE_SECONDS = 0.01


class _Snapshot(NamedTuple):
    query: Query
    inputs: Inputs
    requests: FoundRequests
    premises: dict[str, Premises]
    last_correction: int


@dataclass
class _Run:
    """One sweep's state."""

    result: Sweep
    cutoff: int
    forces: bool
    # Whether it must back up before it takes more than a week, as a wrong clock or setting would have it.
    guards_a_large_one: bool
    # The people for whom it goes no further.
    stopped: set[str] = field(default_factory=set)
    # In a dry run, by person: the minutes that are counted already.
    counted: dict[str, int] = field(default_factory=dict)


async def sweep(
    backend: LocalBackend, *, dry_run: bool = False, force: bool = False, scheduled: bool = False
) -> Sweep:
    """With `force`, no client holds it back. A `scheduled` one that takes much backs up first."""
    now = backend.clock()
    kept = Retention.of(backend.settings, now)
    result = Sweep(0, format_minute(kept.cutoff) if backend.settings.retention_days else None, dry_run)
    run = _Run(result, kept.cutoff, force, scheduled)
    if not dry_run:
        await _tidy_totals(backend, kept.cutoff)

    old_days = await backend.store.read(deleting.old_days, kept.cutoff)
    for week, people in _weeks(old_days, kept):
        left = people - run.stopped
        for _ in range(_MOST_TRIES):
            left = left and await _sweep_week(backend, run, week, left)
        run.stopped |= left

    if not dry_run:
        await backend.store.write(jobs.finished, "sweep", now)
    return result


async def _tidy_totals(backend: LocalBackend, cutoff: int) -> None:
    """Erase the totals if they aren't wanted. Let go of those that a wrong clock made of the present."""
    if not backend.settings.keep_totals and await backend.store.read(totals.first_minute) is not None:
        await backend.own_backups().make("before-sweep")
        await backend.store.write(totals.erase_all)
        await backend.store.empty_journal()

    recent = backend.clock() // MINUTE - 2 * MINUTES_A_DAY
    for person, swept in (await backend.store.read(retention.swept_times)).items():
        if swept.deleted_before > recent:
            await backend.store.write(totals.give_way, person, (recent, MAX_INTEGER), cutoff)


async def _sweep_week(backend: LocalBackend, run: _Run, week: Period, people: Collection[str]) -> set[str]:
    """Gives the people whose days changed meanwhile, and so are left as they were."""
    plans = await backend.calculate(partial(_read_week, backend, week, people), partial(_plan, backend, run))
    changed = set()
    for plan in plans:
        minutes = await backend.store.read(deleting.count_before, plan.person, plan.kept_from)
        if run.result.dry_run:
            run.result.deleted += minutes - run.counted.get(plan.person, 0)
            run.counted[plan.person] = minutes
            continue

        if minutes or plan.totals:
            await _back_up(backend, run, plan)
        if await backend.store.write(deleting.carry_out, plan):
            run.result.deleted += minutes
        else:
            changed.add(plan.person)
        await asyncio.sleep(_PAUSE_SECONDS)
    return changed


async def _back_up(backend: LocalBackend, run: _Run, plan: Plan) -> None:
    """This raises if a backup fails, which stops the sweep."""
    # One of a week's days may have 25 hours.
    if run.guards_a_large_one and run.cutoff - plan.first_new_minute > _WEEK * MINUTES_A_DAY + 60:
        await backend.own_backups().before_a_large_sweep()
        run.guards_a_large_one = False
    await backend.own_backups().daily()


def _read_week(backend: LocalBackend, week: Period, people: Collection[str], connection: Any) -> _Snapshot:
    query = with_swept_days(connection, backend.query_for(week))
    query = replace(query, swept=replace(query.swept, days=[]))
    judgement = deleting.judgement(connection)
    return _Snapshot(
        query=query,
        inputs=read_inputs(backend, connection, query),
        requests=requests.between(connection, query),
        premises={
            person: deleting.premises_of(connection, person, week.days, judgement) for person in people
        },
        last_correction=deleting.last_correction(connection),
    )


def _plan(backend: LocalBackend, run: _Run, snapshot: _Snapshot) -> list[Plan]:
    query, week = snapshot.query, snapshot.query.period
    inputs = snapshot.inputs
    held = {} if run.forces else holds(inputs, query)
    usage = add_up_by_day(snapshot.requests, inputs, backend.settings, query)
    by_client = replace(query, clients=inputs.clients)
    added_up = day_totals(
        inputs.work, by_client, inputs.clients.ticket_keys_of, usage, snapshot.last_correction
    )
    margin = inputs.margin(query)

    plans = []
    for person, premises in sorted(snapshot.premises.items()):
        end = week.span[1]
        if person in held:
            first_day = local_time(min(held[person].values()), week.zone).date()
            end = midnight(first_day, week.zone)
            run.stopped.add(person)
            run.result.held_by = sorted({*run.result.held_by, *held[person]})
            run.result.held_from = min(first_day, run.result.held_from or first_day)

        own = [day for day in added_up if day.person == person and day.span[1] <= end]
        kept = own if backend.settings.keep_totals else []
        plans.append(Plan(person, week.days, premises, kept, end, end - margin))
    return plans


def _weeks(old_days: dict[str, set[int]], kept: Retention) -> Iterator[tuple[Period, set[str]]]:
    """The weeks before the cutoff, oldest first, each with the people who have something in it or near it."""
    if not old_days:
        return
    # Work can shape the day before it.
    first = local_time(min(map(min, old_days.values())) - MINUTES_A_DAY, kept.zone).date()
    last = local_time(kept.cutoff - 1, kept.zone).date()
    weeks = Period(first, last, kept.zone).in_steps(_WEEK)
    frames = [week.span for week in weeks]
    people: list[set[str]] = [set() for _ in weeks]
    for person, starts in old_days.items():
        near = [(start - MINUTES_A_DAY, start + 2 * MINUTES_A_DAY) for start in sorted(starts)]
        for index, _ in overlaps(frames, near):
            people[index].add(person)
    yield from ((week, some) for week, some in zip(weeks, people, strict=True) if some)


async def preview_sweep(backend: LocalBackend, _: Nothing) -> Sweep:
    return await sweep(backend, dry_run=True)


async def backups(backend: LocalBackend, _: Nothing) -> BackupList:
    def describe() -> list[BackupInfo]:
        return [
            BackupInfo(storable(str(path), MAX_PATH), files.format_of(path) == formats.LATEST)
            for path in BackupFolder(backend.store.location).every_file()
        ]

    return BackupList(await asyncio.to_thread(describe))


async def purge_editor_time(backend: LocalBackend, asked: ProjectPurge) -> Purged:
    return await _purge(backend, partial(editor_time.purge, now=backend.clock()), asked)


async def purge_totals(backend: LocalBackend, asked: ProjectPurge) -> Purged:
    return await _purge(backend, purge_project, asked)


async def _purge(backend: LocalBackend, erase: Callable[[Any, str, str], int], asked: ProjectPurge) -> Purged:
    deleted = await backend.store.write(erase, await backend.writer(asked.person), composed(asked.project))
    await backend.store.empty_journal()
    await backend.own_backups().after("purge")
    return Purged(deleted)
