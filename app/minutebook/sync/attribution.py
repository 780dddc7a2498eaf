"""Turn a file's reading into a report on its session: whose minutes they are, and on which project."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from minutebook.agents.base.reader import Role
from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import Circumstances, Marks, Tally
from minutebook.common.clock import MINUTE
from minutebook.common.ids import digest, is_session_id
from minutebook.common.values import MAX_PATH, fits_column, storable, storable_or_none
from minutebook.messages import Checkpoint, Revision, SessionReport, WorkInContext
from minutebook.sync.discovery import Transcript
from minutebook.sync.projects import Checkouts, Sites, git_folder_above
from minutebook.sync.reading import Reading, stored_thread

_MAX_NESTING = 16


class Threads:
    """Every known thread by its id, since a subagent's minutes depend on what its parent was doing."""

    def __init__(self, checkpoints: Iterable[Checkpoint] = ()) -> None:
        self._by_id: dict[str, Thread] = {}
        for checkpoint in checkpoints:
            self.add(stored_thread(checkpoint))

    def add(self, thread: Thread) -> None:
        if thread.thread_id:
            self._by_id[thread.thread_id] = thread
        elif thread.session_id and not thread.subagent:
            self._by_id[thread.session_id] = thread

    def of_session(self, session_id: str) -> Thread | None:
        return self._by_id.get(session_id)

    def first_folders(self) -> set[str]:
        return {thread.first_cwd for thread in self._by_id.values() if thread.first_cwd}

    def main_thread(self, thread: Thread) -> Thread:
        """The one that a subagent descends from, or the furthest ancestor that is known."""
        for _ in range(_MAX_NESTING):
            if not thread.subagent or thread.session_id not in self._by_id:
                break
            thread = self._by_id[thread.session_id]
        return thread


class Attribution:
    """Turns readings into reports, for one sync."""

    def __init__(self, threads: Threads, keeps_titles: bool) -> None:
        self._threads = threads
        self._keeps_titles = keeps_titles
        self._sites = Sites()
        self._checkouts_in = cache(
            lambda folder: Checkouts(git_folder_above(folder) if os.path.isdir(folder) else None)
        )

    @property
    def was_denied(self) -> bool:
        return bool(self._sites.denied)

    def reports(self, reading: Reading) -> list[SessionReport]:
        """A reading's reports. A title is taken out of its state once there is a session to hold it."""
        agent = reading.transcript.agent
        named = reading.titles.items() if self._keeps_titles else ()
        reports = [
            SessionReport(session_id, agent, _file_key(reading.transcript), title=title)
            for session_id, title in named
            if is_session_id(session_id)
        ]
        for tally in reading.tallies:
            reports += self._thread_reports(reading, tally)
        return reports

    def _thread_reports(self, reading: Reading, tally: Tally) -> list[SessionReport]:
        thread = tally.thread
        self._threads.add(thread)
        if not self._keeps_titles:
            thread.title = None
            tally.dismissed.titles.clear()
        main = self._threads.main_thread(thread)
        session_id = main.session_id or ""
        has_work = thread.first_work_at is not None
        if not is_session_id(session_id):
            if has_work:
                reading.error = f"{storable(session_id, 100)!r} is not a session id"
            return []
        if reading.state is thread:
            reading.session_id = session_id
        report = SessionReport(
            id=session_id,
            agent=reading.transcript.agent,
            from_subagent=thread.subagent,
            file_key=_file_key(reading.transcript),
            revision=tally.dismissed if reading.revises else None,
            usage=tally.usage,
            withdrawn_requests=tally.withdrawn_requests,
            pointer=reading.transcript.pointer,
        )
        if not has_work:
            return [report] if report.usage or (reading.revises and tally.dismissed.minutes) else []
        self._describe(report, thread, main)
        report.work = [
            work
            for circumstances, marks in tally.marks.items()
            for work in self._with_branches(
                self._work(circumstances, marks, thread, main), circumstances[0] or main.first_cwd
            )
        ]
        for work in report.work:
            if not work.is_repository and work.root in self._sites.denied:
                reading.denial = (
                    f"Permission to read git's files was denied, so the project of {work.root} is a path. "
                    "On a Mac, give Minutebook Full Disk Access, or sync in a terminal that has access"
                )
        thread.title = None
        return [*_former_session(reading, tally, report), report]

    def _with_branches(self, work: WorkInContext, folder: str | None) -> list[WorkInContext]:
        """Where the agent records no branch, each minute takes the one that was checked out at its end."""
        if work.branch or not (work.is_repository and folder):
            return [work]
        checkouts = self._checkouts_in(storable(folder, MAX_PATH))
        by_branch: dict[str, WorkInContext] = {}

        def part_with(minute: int) -> WorkInContext:
            branch = checkouts.branch_at((minute + 1) * MINUTE - 1)
            if branch not in by_branch:
                by_branch[branch] = replace(work, branch=branch, ticks=[], shared=[], acts=[], running=[])
            return by_branch[branch]

        for tick in work.ticks:
            part_with(tick[0] // MINUTE).ticks.append(tick)
        for kind in ("shared", "acts", "running"):
            for minute in getattr(work, kind):
                getattr(part_with(minute), kind).append(minute)
        return list(by_branch.values())

    def _describe(self, report: SessionReport, thread: Thread, main: Thread) -> None:
        report.cwd = storable_or_none(main.first_cwd, MAX_PATH)
        report.project = self._sites.of(main.first_cwd, main.recorded_project).project
        report.branch = storable_or_none(thread.branch)
        report.title = None if thread.subagent else thread.title
        report.lineage = storable_or_none(thread.lineage)
        report.parent_session_id = storable_or_none(thread.parent_session_id)
        report.origin_id = storable_or_none(thread.origin_id)
        report.in_terminal = thread.in_terminal
        report.source_type = thread.source_type
        report.source_id = storable_or_none(thread.source_id)
        beginning = self._sites.of(thread.first_cwd, thread.recorded_project)
        if thread.first_cwd and not beginning.is_repository:
            report.began_in = beginning.root

    def _work(
        self, circumstances: Circumstances, marks: Marks, thread: Thread, main: Thread
    ) -> WorkInContext:
        own_cwd, branch, scheduled, scripted = circumstances
        cwd = own_cwd or main.first_cwd
        site = self._sites.of(cwd, thread.recorded_project if cwd == thread.first_cwd else None)
        # A subagent is what its parent was when it started.
        is_subagent = main is not thread
        began_unattended = is_subagent and main.is_unattended_at(thread.first_work_at or 0)
        began_scripted = is_subagent and main.is_scripted_at(thread.first_work_at or 0)
        return WorkInContext(
            project=site.project,
            root=site.root,
            branch=storable(branch or ""),
            unattended=scheduled or began_unattended,
            ticks=[(first, last, records) for first, last, records in marks.ticks.values()],
            scripted=scripted or began_scripted,
            is_repository=site.is_repository,
            alias=site.alias,
            shared=list(marks.worked - marks.ticks.keys()),
            acts=_plausible(marks.acts),
            running=_plausible(marks.running),
        )


def _plausible(minutes: Iterable[int]) -> list[int]:
    """The minutes that fit a column. A damaged record can put a tool's start anywhere."""
    return [minute for minute in minutes if fits_column(minute)]


def _file_key(file: Transcript) -> int:
    """A number for the file, from its name, which stays when an agent archives or compresses it."""
    path = Path(file.name)
    name = path.name.removesuffix(".zst")
    if file.role is Role.SUBAGENT:
        name = f"{path.parent.name}/{name}"
    return int(digest(name)[:10], 16) + 1


def _former_session(reading: Reading, tally: Tally, report: SessionReport) -> list[SessionReport]:
    """If an earlier reader gave this file to another session, take its minutes away from that one."""
    earlier = reading.job.checkpoint
    if not (earlier and reading.revises) or reading.state is not tally.thread:
        return []
    former_id = stored_thread(earlier).session_id or ""
    if former_id == tally.thread.session_id or not is_session_id(former_id):
        return []
    minutes = [minute for marks in tally.marks.values() for minute in marks.ticks]
    return [
        SessionReport(
            former_id,
            report.agent,
            report.file_key,
            report.from_subagent,
            revision=Revision(minutes),
        )
    ]
