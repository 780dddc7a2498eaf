"""What this machine's syncs can't vouch for: transcripts that agents delete, and files that can't be read."""

import os
import re
from collections.abc import Iterable
from itertools import chain

from msgspec.structs import replace

from minutebook.agents.base.reader import Role
from minutebook.agents.base.state import State
from minutebook.common.clock import MINUTE, milliseconds
from minutebook.common.values import MAX_INTEGER, clamped, storable
from minutebook.messages import MAX_UNREAD, AgentRetention, Coverage, UnreadFile
from minutebook.sync.discovery import FileProblem, Found, SearchPath, Transcript, unread_in
from minutebook.sync.reading import Job, Reading, stored_thread

_ALL_TIME = 0, MAX_INTEGER
_HAS_UNREAD = re.compile("not_understood_since|timeless")


class CoverageLog:
    """It begins with a sync of everything, and takes in the smaller ones that follow."""

    def __init__(self, search_paths: Iterable[SearchPath] = ()) -> None:
        self._retention: dict[str, AgentRetention] = {}
        self._unread: dict[str, list[UnreadFile]] = {}
        for agent, root, path, _ in search_paths:
            if os.path.exists(path) and (days := agent.keeps_days(root)):
                retention = self._retention.setdefault(agent.name, AgentRetention(agent.name, clamped(days)))
                retention.days = min(retention.days, days)

    def note_search(self, found: Found, missing_folders: Iterable[FileProblem], jobs: Iterable[Job]) -> None:
        for job in jobs:
            file = job.transcript
            self._unread.pop(file.path, None)
            self._note_age(file, _minute_of(file.mtime_ns))
            # Few have it, and a search of the text is quicker than decoding each.
            if job.checkpoint and _HAS_UNREAD.search(job.checkpoint.state) and job.is_unchanged:
                self._note_state(file, stored_thread(job.checkpoint))
        self.note_problems([*found.problems, *missing_folders])
        self._unread |= {stray.path: [stray] for stray in found.strays}

    def note_problems(self, problems: Iterable[FileProblem]) -> None:
        for problem in problems:
            self._unread[problem.path] = [UnreadFile(problem.path, storable(problem.error), None, _ALL_TIME)]

    def _note_state(self, file: Transcript, state: State) -> None:
        if unread := unread_in(file, state):
            self._unread[file.path] = unread

    def note_reading(self, reading: Reading, now: int) -> None:
        file = reading.transcript
        self._note_state(file, reading.state)
        if reading.error and file.role is not Role.EXTRAS:
            # It has what was written between its last good reading and its last change.
            checkpoint = reading.job.checkpoint
            since = min(_minute_of(checkpoint.mtime_ns), now // MINUTE) if checkpoint else 0
            until = max(_minute_of(file.mtime_ns), since) + 1
            self._unread[file.path] = [
                UnreadFile(file.name, storable(reading.error), file.agent, (since, until))
            ]
        elif reading.denial and (worked := reading.worked_span()):
            self._unread[file.path] = [UnreadFile(file.name, storable(reading.denial), file.agent, worked)]
        elif reading.is_from_start and (worked := reading.worked_span()):
            # A file that was restored or copied is older than its date.
            self._note_age(file, worked[1] - 1)

    def _note_age(self, file: Transcript, minute: int) -> None:
        if retention := self._retention.get(file.agent):
            retention.oldest = minute if retention.oldest is None else min(retention.oldest, minute)

    def coverage(self) -> Coverage:
        unread = sorted(chain(*self._unread.values()), key=lambda file: (-file.span[1], file.path))
        if rest := unread[MAX_UNREAD - 1 :]:
            span = min(file.span[0] for file in rest), rest[0].span[1]
            agent = rest[0].agent if len({file.agent for file in rest}) == 1 else None
            unread[MAX_UNREAD - 1 :] = [
                replace(rest[0], agent=agent, span=span, count=sum(file.count for file in rest))
            ]
        return Coverage(list(self._retention.values()), unread)


def _minute_of(mtime_ns: int) -> int:
    return clamped(milliseconds(mtime_ns) // MINUTE)
