"""Divide what sync has read into what goes to the server, and what stays on this machine."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from minutebook.common.clock import MINUTE
from minutebook.common.folders import is_within
from minutebook.config.sharing import Sharing
from minutebook.messages import (
    Coverage,
    Delivery,
    KnownSession,
    ModelRequests,
    SessionReport,
    Signal,
    WorkInContext,
)
from minutebook.sync.projects import Sites, home_folders


class Standing(Struct, omit_defaults=True):
    """What a session's earlier records have shown. It is kept on this machine, as JSON."""

    # Its first shared project and folder, once it has one.
    project: str | None = None
    folder: str | None = None
    has_private_work: bool = False
    # A title waits for the end of its sync, since a subagent's file may yet show private work.
    held: SessionReport | None = None

    @property
    def is_all_shared(self) -> bool:
        return self.folder is not None and not self.has_private_work


class Divided(NamedTuple):
    """Neither has any checkpoint."""

    shared: Delivery
    private: Delivery


class Divider:
    """Divides one delivery, and brings the `standings` up to date with it."""

    def __init__(self, sharing: Sharing, standings: dict[str, Standing]) -> None:
        self._sharing = sharing
        self._standings = standings
        self._sites = Sites()

    def divide(self, delivery: Delivery) -> Divided:
        shared = Delivery(delivery.machine, delivery.person, homes=delivery.homes)
        private = Delivery(delivery.machine, delivery.person, homes=delivery.homes)
        for report in delivery.sessions:
            self._note(report)
        for report in delivery.sessions:
            standing = self._standing(report.id)
            if standing.folder is None:
                private.sessions.append(report)
            elif standing.is_all_shared:
                shared.sessions.append(replace(report, title=None))
                if report.title and not (
                    standing.held and standing.held.title and standing.held.title.rank > report.title.rank
                ):
                    standing.held = SessionReport(
                        report.id, report.agent, report.file_key, title=report.title
                    )
            else:
                shared.sessions += self._shared_part(report, standing)
                private.sessions.append(self._part(report, is_shared=False))

        for standing in self._standings.values() if delivery.completes_sync else ():
            if standing.held:
                (shared if standing.is_all_shared else private).sessions.append(standing.held)
                standing.held = None

        for time in delivery.editor_time:
            (shared if self._sharing.covers(time.project, time.root) else private).editor_time.append(time)
        shared.signals = list(filter(self._may_tell, delivery.signals))
        shared.known_sessions = [told for known in delivery.known_sessions for told in self._live_part(known)]
        shared.limits = delivery.limits
        shared.completes_sync = delivery.completes_sync
        shared.coverage = delivery.coverage and _without_names(delivery.coverage)
        return Divided(shared, private)

    def covers_folder(self, folder: str) -> bool:
        site = self._sites.of(folder)
        return self._sharing.covers(site.project, site.root)

    def _covers(self, work: WorkInContext, report: SessionReport) -> bool:
        """Outside a repository, work below the folder where its session began is that folder's."""
        began = report.cwd or ""
        is_below = (
            began and not work.is_repository and began not in home_folders() and is_within(work.root, began)
        )
        return self._sharing.covers(work.project, work.root, began if is_below else "")

    def _standing(self, session_id: str) -> Standing:
        return self._standings.get(session_id) or Standing()

    def _note(self, report: SessionReport) -> None:
        if not (report.work or report.cwd):
            return
        standing = self._standings.setdefault(report.id, Standing())
        for work in sorted(report.work, key=lambda work: work.ticks[:1]):
            if not self._covers(work, report):
                standing.has_private_work = True
            elif standing.folder is None:
                standing.project, standing.folder = work.project, work.root
        # It may have begun in a folder where it did no work.
        if report.cwd and not (self._sharing.covers(report.project or "") or self.covers_folder(report.cwd)):
            standing.has_private_work = True

    def _shared_part(self, report: SessionReport, standing: Standing) -> Iterator[SessionReport]:
        """Of a session that has work in both. Each field is named here, so that no new one slips through."""
        part = self._part(report, is_shared=True)
        if part.work or part.usage or part.withdrawn_requests:
            yield SessionReport(
                id=report.id,
                agent=report.agent,
                from_subagent=report.from_subagent,
                cwd=standing.folder,
                project=standing.project,
                lineage=report.lineage,
                work=part.work,
                file_key=report.file_key,
                usage=part.usage,
                withdrawn_requests=report.withdrawn_requests,
                origin_id=report.origin_id,
                in_terminal=report.in_terminal,
            )

    def _part(self, report: SessionReport, is_shared: bool) -> SessionReport:
        """One side's work and requests. A request goes with the last work before it, in doubt privately."""
        private = {
            minute for work in report.work if not self._covers(work, report) for minute in _minutes(work)
        }
        worked = sorted({minute for work in report.work for minute in _minutes(work)})

        def is_shared_at(minute: int) -> bool:
            return bool(worked) and worked[max(bisect_right(worked, minute) - 1, 0)] not in private

        usage: list[ModelRequests] = []
        for used in report.usage:
            if own := [request for request in used.requests if is_shared_at(request[1]) == is_shared]:
                usage.append(replace(used, requests=own))
        work = [work for work in report.work if self._covers(work, report) == is_shared]
        return replace(report, work=_with_own_ticks(work), usage=usage)

    def _may_tell(self, signal: Signal) -> bool:
        """A transcript's signal has only the folder where its session began, and not where it is now."""
        standing = self._standing(signal.session_id)
        if standing.has_private_work:
            return False
        return self.covers_folder(signal.cwd) if signal.cwd else standing.is_all_shared

    def _live_part(self, known: KnownSession) -> Iterator[KnownSession]:
        """What the hooks said in shared folders. A session that moves on to another is idle from then on."""
        told: list[Signal] = []
        is_in_shared = False
        for signal in known.signals:
            was_in_shared = is_in_shared
            is_in_shared = self.covers_folder(signal.cwd) if signal.cwd else is_in_shared
            if is_in_shared:
                told.append(signal)
            elif told and signal.kind == "close":
                told.append(replace(signal, cwd=None))
            elif was_in_shared:
                told.append(Signal(signal.session_id, signal.agent, "idle", signal.at))
        if told:
            yield KnownSession(told, known.is_alive)


def _minutes(work: WorkInContext) -> list[int]:
    return [*(tick[0] // MINUTE for tick in work.ticks), *work.shared]


def _with_own_ticks(side: list[WorkInContext]) -> list[WorkInContext]:
    """A minute that began on the other side has its tick there, and needs one here too."""
    ticked = {tick[0] // MINUTE for work in side for tick in work.ticks}
    found = []
    for work in side:
        lacking = set(work.shared) - ticked
        ticked |= lacking
        ticks = sorted([*work.ticks, *((minute * MINUTE, minute * MINUTE, 1) for minute in lacking)])
        found.append(replace(work, ticks=ticks, shared=[each for each in work.shared if each not in lacking]))
    return found


def _without_names(coverage: Coverage) -> Coverage:
    """A file that can't be read may have shared work, so the server hears that there is one."""
    cause = "`minutebook doctor` there says which, and why"
    return replace(coverage, unread=[replace(file, path="a file", error=cause) for file in coverage.unread])
