"""The transcripts that an agent may still hold open. A Mac reports no append to those."""

import os
from collections.abc import Iterable

from minutebook.agents import AGENTS
from minutebook.common.clock import DAY, milliseconds
from minutebook.sync.discovery import Transcript

_MOST = 100


class RecentFiles:
    def __init__(self) -> None:
        self._by_path: dict[str, Transcript] = {}

    def note(self, found: Iterable[Transcript], now: int) -> None:
        for file in found:
            # One with a companion is a database or a document, which nothing appends to.
            if (
                milliseconds(file.mtime_ns) > now - DAY
                and not AGENTS[file.agent].kinds[file.kind_index].companion
            ):
                self._by_path[file.path] = file
        if len(self._by_path) > _MOST:
            latest = sorted(self._by_path.values(), key=lambda file: file.mtime_ns)[-_MOST:]
            self._by_path = {file.path: file for file in latest}

    def grown(self) -> set[str]:
        """Those whose size has changed since they were last found."""
        found = set()
        for path, file in list(self._by_path.items()):
            try:
                if os.stat(path).st_size != file.size:
                    found.add(path)
            except OSError:
                del self._by_path[path]
        return found
