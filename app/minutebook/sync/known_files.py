"""The checkpoints that a sink has for this machine."""

import os
from collections.abc import Iterable

from minutebook.common.clock import DAY, milliseconds
from minutebook.common.digests import digest
from minutebook.messages.delivery import Checkpoint, purged_path
from minutebook.sync.discovery import Transcript
from minutebook.sync.reading import Job

# A file that is missing, and last changed longer ago than this, isn't coming back.
_LONG_GONE = 30 * DAY


class KnownFiles:
    def __init__(self, checkpoints: Iterable[Checkpoint] = ()) -> None:
        self._by_path: dict[str, Checkpoint] = {}
        self.update(checkpoints)

    def update(self, checkpoints: Iterable[Checkpoint]) -> None:
        self._by_path.update((checkpoint.path, checkpoint) for checkpoint in checkpoints)

    def of(self, path: str) -> Checkpoint | None:
        return self._by_path.get(path)

    def job(self, transcript: Transcript, full: bool = False) -> Job:
        name = transcript.name
        checkpoint = self._by_path.get(name) or self._by_path.get(purged_path(digest(name)))
        return Job(transcript, checkpoint, full)

    def long_gone(self, jobs: Iterable[Job], now: int) -> list[str]:
        """The paths of checkpoints to drop.

        Not all that `jobs` lack: another process may read other folders.
        """
        found = {job.checkpoint.path for job in jobs if job.checkpoint}
        return [
            path
            for path, checkpoint in self._by_path.items()
            if path not in found
            and milliseconds(checkpoint.mtime_ns) < now - _LONG_GONE
            and not os.path.lexists(path)
        ]
