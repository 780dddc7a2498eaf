"""One sync: find what changed, read it, and deliver it."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from minutebook.agents import AGENTS
from minutebook.agents.base.agent import StatusSource
from minutebook.agents.base.reader import Role
from minutebook.agents.base.state import Thread, TurnEnd
from minutebook.common.clock import DAY, MINUTE, Clock, milliseconds, system_clock
from minutebook.common.ids import is_session_id
from minutebook.common.values import MAX_PATH, storable, storable_or_none
from minutebook.config.settings import Settings
from minutebook.messages import Delivery, Signal, Sink
from minutebook.sync import discovery
from minutebook.sync.attribution import Attribution, Threads
from minutebook.sync.coverage import CoverageLog
from minutebook.sync.discovery import FileProblem, RecentFiles, Transcript
from minutebook.sync.editor_history import EditorSync
from minutebook.sync.outcome import SyncResult
from minutebook.sync.projects import home_folders
from minutebook.sync.reading import Job, KnownFiles, Reading, read_in_batches, stored_thread

FRESH = 10 * MINUTE
_JUST_NOW = MINUTE


def is_fresh(file: Transcript, now: int) -> bool:
    """Only a turn that is under way now, or has just ended, makes a session live."""
    return milliseconds(file.mtime_ns) >= now - FRESH


def turn_signals(agent: str, thread: Thread, ends: Sequence[TurnEnd], now: int) -> Iterator[Signal]:
    session_id = thread.session_id or ""
    if thread.subagent or not is_session_id(session_id):
        return
    cwd = storable_or_none(thread.first_cwd, MAX_PATH)

    def under_way(turn_id: str | None, started_at: int, at: int) -> Signal:
        since = min(max(started_at, 0), at)
        if turn_id:
            return Signal(session_id, agent, "start", at, storable_or_none(turn_id), cwd, since=since)
        # Each nameless start would be taken for a new turn.
        return Signal(session_id, agent, "busy", at, cwd=cwd, since=since)

    for end in ends:
        has_just_ended = abs(now - end.at) <= _JUST_NOW
        if has_just_ended and end.started_at is not None:
            yield under_way(end.turn_id, end.started_at, min(max(end.started_at, 0), end.at))
        # The last end may be the only one that a live session ever hears of.
        is_last = end is ends[-1] and 0 <= end.at <= now + DAY
        if has_just_ended or is_last:
            yield Signal(session_id, agent, "end", end.at, storable_or_none(end.turn_id), outcome=end.outcome)
    if thread.turn_span:
        started_at, alive_at = thread.turn_span
        if now - FRESH <= alive_at <= now + _JUST_NOW:
            yield under_way(thread.turn_id, started_at, alive_at)


# A delivery is one transaction: large enough to be cheap, and short enough for other writes to get by.
_DELIVERY_MINUTES = 8000
_DELIVERY_FILES = 200
# A sync that follows the agents shares its store, and often its process, with their posts and polls.
_SHARED_DELIVERY_MINUTES = 1000
# Status changes that are kept for a sink that is out of reach.
_MAX_STATUSES = 1000

# Bytes read, and bytes in all.
Progress = Callable[[int, int], None]


class Syncer:
    """Runs syncs. Between full runs it remembers its checkpoints, so a small change is cheap.

    Only one that `follows` the agents says that a turn is under way, since it will be there to see the end.
    """

    def __init__(
        self, sink: Sink, settings: Settings, clock: Clock = system_clock, *, follows: bool = False
    ) -> None:
        self.sink = sink
        self._settings = settings
        self._clock = clock
        self._follows = follows
        self._known = KnownFiles()
        self._threads = Threads()
        self._coverage = CoverageLog()
        self._editors = EditorSync(sink, settings) if settings.editors else None
        self._must_rescan = True
        self._undelivered_statuses: list[Signal] = []
        self.search_paths = discovery.search_paths(settings)
        self.recent_files = RecentFiles()
        self.status_sources: dict[str, StatusSource] = {}
        if follows:
            self.status_sources = {
                name: agent.status_source() for name, agent in AGENTS.items() if agent.status_source
            }
        # Whether a run has ended, well or badly.
        self.has_run = False
        # Whether the sink knew no file of this machine's when the last whole run began.
        self.was_the_first = False
        # The older files that a first run has left for `read_the_rest`.
        self._put_off: list[Job] = []
        self._attribution: Attribution | None = None
        self._one_at_a_time = asyncio.Lock()

    def covers(self, agent: str, transcript_path: str | None) -> bool:
        """Whether it reads this transcript. One that isn't named is taken to be in the usual place."""
        if not transcript_path:
            return True
        roots = {searched.path for searched in self.search_paths if searched.agent.name == agent}
        path = Path(os.path.realpath(storable(transcript_path, MAX_PATH)))
        return any(path.is_relative_to(os.path.realpath(root)) for root in roots)

    def thread_of(self, session_id: str) -> Thread | None:
        """What that session's transcript said when it was last read."""
        return self._threads.of_session(session_id)

    def rescan(self) -> None:
        """Make the next run look at everything."""
        self._must_rescan = True

    async def run(
        self,
        changed: Collection[str] | None = None,
        *,
        full: bool = False,
        progress: Progress | None = None,
        needed_from: int | None = None,
    ) -> SyncResult:
        """Sync everything, or only what lies at or under the changed paths. `full` rereads from the start.

        With `needed_from`, a first run puts off the files that can't matter to any work from that instant on.
        """
        async with self._taking_a_turn() as must_rescan:
            if self._editors and not self._follows and not self.has_run:
                self._editors.look_ahead()
            if changed is None or must_rescan:
                await self._start_afresh()
                return await self._run(None, full, progress, needed_from if self.was_the_first else None)
            return await self._run(changed)

    async def catch_up(self) -> SyncResult:
        """Look at every file, and read those that have changed. Unless one has, nothing is written."""
        async with self._taking_a_turn() as must_rescan:
            if must_rescan or discovery.search_paths(self._settings) != self.search_paths:
                await self._start_afresh()
                return await self._run(None)
            return await self._run(None, is_afresh=False)

    @property
    def lacks_permission(self) -> bool:
        """Whether the system hid a repository from the latest run."""
        return self._attribution is not None and self._attribution.was_denied

    @property
    def has_put_off(self) -> bool:
        return bool(self._put_off)

    async def read_the_rest(self, progress: Progress | None = None) -> SyncResult:
        """Read the files that a run with `needed_from` has put off."""
        run = self._new_run(SyncResult())
        jobs, self._put_off = self._put_off, []
        await self._read(jobs, run, progress)
        await self._read_orphans(run)
        await self._read_editors(run, False)
        await self._finish(run)
        return run.result

    @asynccontextmanager
    async def _taking_a_turn(self) -> AsyncIterator[bool]:
        """Yields whether this run must start from what the sink has."""
        async with self._one_at_a_time:
            must_rescan, self._must_rescan = self._must_rescan, False
            try:
                yield must_rescan
            except BaseException:
                self.rescan()
                raise
            finally:
                self.has_run = True

    async def _start_afresh(self) -> None:
        self.search_paths = discovery.search_paths(self._settings)
        stored = await self.sink.checkpoints(self._settings.machine, self._settings.person)
        self._known = KnownFiles(stored)
        self.was_the_first = not stored
        self._threads = await asyncio.to_thread(Threads, stored)
        self._coverage = await asyncio.to_thread(CoverageLog, self.search_paths)

    async def _run(
        self,
        changed: Collection[str] | None,
        full: bool = False,
        progress: Progress | None = None,
        needed_from: int | None = None,
        is_afresh: bool = True,
    ) -> SyncResult:
        is_afresh = is_afresh and changed is None
        found = await asyncio.to_thread(self._look, changed)
        self.recent_files.note(found.transcripts, self._clock())
        jobs = [self._known.job(transcript, full) for transcript in found.transcripts]
        result = SyncResult(found=_count(found.transcripts), errors=list(found.problems))
        result.unread = [FileProblem(stray.path, stray.error) for stray in found.strays]
        run = self._new_run(result)
        if changed is None:
            result.warnings += discovery.missing_folders(self._settings)
        if is_afresh:
            run.delivery.signals += self._turns_in_unchanged_files(jobs)
            run.delivery.gone = self._known.long_gone(jobs, self._clock())
        self._coverage.note_search(found, result.warnings, jobs)

        jobs = [job for job in jobs if not job.is_unchanged or (is_afresh and self._may_hide_turns(job))]
        self._put_off = jobs
        await self._read(self._take(lambda file: _may_have_work(file, needed_from)), run, progress)
        while self._put_off and (more := self._take(run.needs)):
            await self._read(more, run, progress)
        await self._read_orphans(run)
        if self._editors and (changed is None or self._editors.is_due):
            await self._read_editors(run, full)
            # An older session may be all that makes a project of such a save's folder.
            if self._put_off and self._editors.latest_without_project >= (needed_from or 0):
                await self._read(self._take(lambda _: True), run, progress)
                await self._read_orphans(run)
                await self._read_editors(run, full)
        await self._finish(run, completes=bool(jobs) or is_afresh)
        return result

    def _take(self, is_wanted: Callable[[Transcript], bool]) -> list[Job]:
        """Take these out of the files that are put off."""
        taken: list[Job] = []
        waiting, self._put_off = self._put_off, []
        for job in waiting:
            (taken if is_wanted(job.transcript) else self._put_off).append(job)
        return taken

    async def _read_editors(self, run: "_Run", full: bool) -> None:
        if self._editors:
            await self._editors.run(self._known, self._threads.first_folders(), full, run.result)
            self._coverage.note_problems(self._editors.unreadable)

    async def _finish(self, run: "_Run", completes: bool = True) -> None:
        run.delivery.completes_sync = completes
        run.delivery.coverage = self._coverage.coverage()
        if completes or self._undelivered_statuses:
            await self._send(run)

    def _new_run(self, result: SyncResult) -> "_Run":
        self._attribution = Attribution(self._threads, self._settings.titles)
        return _Run(result, self._new_delivery(), self._attribution)

    def _look(self, changed: Collection[str] | None) -> discovery.Found:
        # Status first, so that the transcripts are at least as new and can tell how a turn ended.
        del self._undelivered_statuses[:-_MAX_STATUSES]
        for source in self.status_sources.values():
            self._undelivered_statuses += source.look(self._clock())
        return discovery.find(self.search_paths, changed)

    def _turns_in_unchanged_files(self, jobs: list[Job]) -> Iterator[Signal]:
        """Signals for turns under way in files that were read before a restart, or by another process."""
        for job in jobs:
            if job.checkpoint and job.is_unchanged and is_fresh(job.transcript, self._clock()):
                thread = stored_thread(job.checkpoint)
                ends = [thread.last_end] if thread.last_end and self._follows else []
                yield from self._turn_signals(job.transcript, thread, ends)

    def _may_hide_turns(self, job: Job) -> bool:
        """Whether to read an unchanged file for live state.

        With many sessions, its checkpoint doesn't tell.
        """
        may_matter = (
            self._follows and job.transcript.role is Role.MAIN and is_fresh(job.transcript, self._clock())
        )
        return may_matter and not issubclass(job.reader_type.state_type, Thread)

    def _turn_signals(self, file: Transcript, thread: Thread, ends: list[TurnEnd]) -> list[Signal]:
        now = self._clock()
        if not is_fresh(file, now):
            return []
        found = turn_signals(file.agent, thread, ends, now)
        if source := self.status_sources.get(file.agent):
            return [signal for signal in found if not source.holds_back(signal, now)]
        return [signal for signal in found if self._follows or signal.kind == "end"]

    async def _read(self, jobs: list[Job], run: "_Run", progress: Progress | None) -> None:
        done = 0
        total = sum(job.unread_bytes for job in jobs)
        if self._follows:
            jobs = _newest_first(jobs, self._clock())
        async with aclosing(read_in_batches(jobs)) as batches:
            async for readings, size in batches:
                await asyncio.to_thread(self._add_ready, readings, run)
                if _is_full(run.delivery, _SHARED_DELIVERY_MINUTES if self._follows else _DELIVERY_MINUTES):
                    await self._send(run)
                done += size
                if progress:
                    progress(done, total)

    async def _read_orphans(self, run: "_Run") -> None:
        for reading in sorted(run.orphans, key=lambda reading: reading.transcript):
            await asyncio.to_thread(self._add, reading, run)
        run.orphans.clear()

    def _add_ready(self, readings: list[Reading], run: "_Run") -> None:
        for reading in readings:
            run.note(reading)
            if isinstance(reading.state, Thread) and self._threads.main_thread(reading.state).subagent:
                run.orphans.append(reading)
            else:
                self._add(reading, run)

    def _add(self, reading: Reading, run: "_Run") -> None:
        run.delivery.sessions += run.attribution.reports(reading)
        run.delivery.limits += [limit for limit in reading.limits if limit.resets_at > self._clock()]
        for tally in reading.tallies:
            run.delivery.signals += self._turn_signals(
                reading.transcript, tally.thread, list(tally.turn_ends)
            )
        if not (reading.error or reading.denial):
            run.delivery.checkpoints.append(reading.checkpoint())
        run.result.count_reading(reading)
        self._coverage.note_reading(reading, self._clock())

    async def _send(self, run: "_Run") -> None:
        delivery = run.delivery
        delivery.signals += self._undelivered_statuses
        delivery.signals.sort(key=lambda signal: signal.at)
        run.result.count_receipt(await self.sink.deliver(delivery))
        self._undelivered_statuses = []
        self._known.update(delivery.checkpoints)
        run.sessions_with_work.update(report.id for report in delivery.sessions if report.work)
        run.result.sessions = len(run.sessions_with_work)
        run.delivery = self._new_delivery()

    def _new_delivery(self) -> Delivery:
        return Delivery(self._settings.machine, self._settings.person, homes=home_folders())


# A file's name has at least this much of its session's id.
_ID_IN_A_NAME = 8


@dataclass
class _Run:
    """What one run has gathered. `delivery` is the part that hasn't been sent yet."""

    result: SyncResult
    delivery: Delivery
    attribution: Attribution
    sessions_with_work: set[str] = field(default_factory=set)
    # Subagents whose parent hasn't been read. They wait until the end, since it may still come.
    orphans: list[Reading] = field(default_factory=list)
    # The starts of the ids of the sessions that were read, and the agents of the forks among them.
    ids: set[str] = field(default_factory=set)
    agents_with_forks: set[str] = field(default_factory=set)

    def note(self, reading: Reading) -> None:
        for tally in reading.tallies:
            if tally.thread.session_id:
                self.ids.add(tally.thread.session_id[:_ID_IN_A_NAME])
            if tally.thread.origin_id:
                self.agents_with_forks.add(reading.transcript.agent)

    def needs(self, file: Transcript) -> bool:
        """Whether an older file can change the figures of those that were read.

        A session's other files can, such as a subagent's parent. A fork's requests may be copies of any
        other fork's, which only reading shows.
        """
        return file.agent in self.agents_with_forks or any(start in file.path for start in self.ids)


def _may_have_work(file: Transcript, since: int | None) -> bool:
    """No record is later than its file's last change. A file of titles may name any session."""
    return since is None or milliseconds(file.mtime_ns) >= since or file.role is Role.EXTRAS


def _newest_first(jobs: list[Job], now: int) -> list[Job]:
    """The latest week first, since somebody is looking. Superseded files stay first, and titles last."""

    def place(job: Job) -> tuple[bool, bool, int]:
        file = job.transcript
        weeks_ago = max(now - milliseconds(file.mtime_ns), 0) // (7 * DAY)
        return file.role is not Role.SUPERSEDED, file.role is Role.EXTRAS, weeks_ago

    return sorted(jobs, key=place)


def _is_full(delivery: Delivery, most_minutes: int) -> bool:
    minutes = sum(len(work.ticks) for report in delivery.sessions for work in report.work)
    return minutes >= most_minutes or len(delivery.checkpoints) >= _DELIVERY_FILES


def _count(transcripts: list[Transcript]) -> int:
    return sum(transcript.role is not Role.EXTRAS for transcript in transcripts)
