"""Turn a file's reading into a report on its session: whose minutes they are, and on which project."""

from collections.abc import Iterable

import msgspec

from minutebook.agents.base import State
from minutebook.delivery import Checkpoint, SessionReport, Stretch
from minutebook.sync.projects import Project, Projects
from minutebook.sync.reading import Reading
from minutebook.values import MAX_NAME, MAX_PATH, is_session_id, storable

_MAX_NESTING = 16
_decode_state = msgspec.json.Decoder(State).decode


class Family:
    """The readers' states by thread, since a subagent's minutes depend on what its parent was doing."""

    def __init__(self, checkpoints: Iterable[Checkpoint]) -> None:
        self._states: dict[str, State] = {}
        for checkpoint in checkpoints:
            try:
                self.add(_decode_state(checkpoint.state))
            except msgspec.DecodeError:
                continue  # its file is read again from the start when it next changes

    def add(self, state: State) -> None:
        if thread := state.thread_id or (None if state.subagent else state.session_id):
            self._states[thread] = state

    def head(self, state: State) -> State:
        """The main transcript that a subagent descends from, or the furthest ancestor that is known."""
        for _ in range(_MAX_NESTING):
            if not state.subagent or (parent := self._states.get(state.session_id or "")) is None:
                break
            state = parent
        return state


def attribute(reading: Reading, family: Family, projects: Projects, titles: bool) -> list[SessionReport]:
    """This takes the title out of the reading's state once there is a session to hold it."""
    state, agent = reading.state, reading.transcript.agent
    family.add(state)
    title = state.title if titles else None
    if state.first_work_at is None:
        state.title = title
        named = reading.titles.items() if titles else ()
        return [SessionReport(each, agent, title=name) for each, name in named if is_session_id(each)]
    state.title = None

    head = family.head(state)
    if not is_session_id(session_id := head.session_id or ""):
        reading.error = f"{storable(session_id, 100)!r} is not a session id"
        return []
    first = projects.of(head.first_cwd, recorded=head.recorded_project)
    scheduled = head is not state and head.unattended_at(state.first_work_at)

    def project(folder: str | None) -> Project:
        return projects.of(folder, first, state.recorded_project if folder == state.first_cwd else None)

    return [
        SessionReport(
            id=session_id,
            agent=agent,
            from_subagent=state.subagent,
            cwd=_fit(head.first_cwd, MAX_PATH),
            project=first.name,
            branch=_fit(state.branch),
            title=None if state.subagent else title,
            lineage=_fit(state.lineage),
            parent_session_id=_fit(state.parent_session_id),
            source_type=state.source_type,
            source_id=_fit(state.source_id),
            work=[
                Stretch(*project(folder), storable(branch or ""), unattended or scheduled, ticks)
                for (folder, branch, unattended), ticks in reading.work.items()
            ],
        )
    ]


def _fit(text: str | None, limit: int = MAX_NAME) -> str | None:
    return storable(text, limit) if text else None
