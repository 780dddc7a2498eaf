"""Turn a file's reading into a report on its session: whose minutes they are, and on which project."""

from collections.abc import Iterable

from minutebook.agents.base.state import Thread
from minutebook.agents.base.tally import Findings
from minutebook.common.ids import is_session_id
from minutebook.common.values import MAX_PATH, storable, storable_or_none
from minutebook.messages.delivery import Checkpoint, SessionReport, WorkInContext
from minutebook.sync.projects import Projects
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

    def main_thread(self, thread: Thread) -> Thread:
        """The one that a subagent descends from, or the furthest ancestor that is known."""
        for _ in range(_MAX_NESTING):
            if not thread.subagent or thread.session_id not in self._by_id:
                break
            thread = self._by_id[thread.session_id]
        return thread


def attribute(reading: Reading, threads: Threads, projects: Projects, titles: bool) -> list[SessionReport]:
    """This takes a title out of the reading's state once there is a session to hold it."""
    agent = reading.transcript.agent
    reports = []
    if titles:
        named = reading.titles.items()
        reports += [SessionReport(each, agent, title=title) for each, title in named if is_session_id(each)]
    for findings in reading.findings:
        thread = findings.thread
        threads.add(thread)
        if not titles:
            thread.title = None
        if thread.first_work_at is None:
            continue
        main = threads.main_thread(thread)
        session_id = main.session_id or ""
        if is_session_id(session_id):
            reports.append(_report(session_id, agent, findings, main, projects))
        else:
            reading.error = f"{storable(session_id, 100)!r} is not a session id"
        thread.title = None
    return reports


def _report(
    session_id: str, agent: str, findings: Findings, main: Thread, projects: Projects
) -> SessionReport:
    thread = findings.thread
    first = projects.of(main.first_cwd, recorded=main.recorded_project)
    began_unattended = main is not thread and main.is_unattended_at(thread.first_work_at or 0)
    work = []
    for (cwd, branch, unattended), ticks in findings.work.items():
        recorded = thread.recorded_project if cwd == thread.first_cwd else None
        project, root = projects.of(cwd, first, recorded)
        work.append(
            WorkInContext(project, root, storable(branch or ""), unattended or began_unattended, ticks)
        )
    return SessionReport(
        id=session_id,
        agent=agent,
        from_subagent=thread.subagent,
        cwd=storable_or_none(main.first_cwd, MAX_PATH),
        project=first.name,
        branch=storable_or_none(thread.branch),
        title=None if thread.subagent else thread.title,
        lineage=storable_or_none(thread.lineage),
        parent_session_id=storable_or_none(thread.parent_session_id),
        source_type=thread.source_type,
        source_id=storable_or_none(thread.source_id),
        work=work,
    )
