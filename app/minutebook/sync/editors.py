"""The part of a sync that reads the editors' histories."""

import asyncio
import time
from collections.abc import Collection

from minutebook.config.settings import Settings
from minutebook.messages.delivery import Delivery, Sink
from minutebook.sync import editor_history, workers
from minutebook.sync.discovery import FileProblem
from minutebook.sync.history_look import Look
from minutebook.sync.known_files import KnownFiles
from minutebook.sync.projects import home_folders
from minutebook.sync.result import SyncResult

# A history has a folder for each file, which is too many to watch. So it is looked at, for a small
# share of the time. The pause goes by its size, since a look on a busy machine can take any time.
_LEAST_PAUSE_SECONDS = 5
_PAUSE_SECONDS_PER_FILE = 0.005


class EditorSync:
    def __init__(self, sink: Sink, settings: Settings) -> None:
        self._sink = sink
        self._settings = settings
        self._due_at = 0.0
        self._started: dict[editor_history.History, Look] = {}
        # The histories that the last look couldn't read.
        self.unreadable: list[FileProblem] = []

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def look_ahead(self) -> None:
        """Start the next run's looks now, if there is another core for them."""
        if workers.cores() == 1:
            return
        self._started = {history: Look(history.path) for history in editor_history.histories()}
        for look in self._started.values():
            look.start()

    async def run(
        self, known: KnownFiles, session_folders: Collection[str], full: bool, result: SyncResult
    ) -> None:
        self.unreadable = []
        histories = editor_history.histories()
        roots = await asyncio.to_thread(editor_history.plain_roots, session_folders if histories else ())
        has_read = False
        unchanged_files = 0
        for history in histories:
            name = editor_history.name_of(history)
            look = self._started.pop(history, None) or Look(history.path)
            try:
                last = None if full else known.of(name)
                reading = await asyncio.to_thread(editor_history.read, history, look, last, roots)
            except OSError as error:
                self.unreadable.append(FileProblem(name, error.strerror or "It can't be read"))
                continue
            if reading:
                has_read = True
                await self._deliver(reading, result)
                known.update([reading.checkpoint])
            elif last:
                unchanged_files += last.size
        result.errors += self.unreadable
        pause = 0 if has_read else _PAUSE_SECONDS_PER_FILE * unchanged_files
        self._due_at = time.monotonic() + max(pause, _LEAST_PAUSE_SECONDS)

    async def _deliver(self, reading: editor_history.HistoryReading, result: SyncResult) -> None:
        delivery = Delivery(self._settings.machine, self._settings.person, homes=home_folders())
        delivery.editor_time = reading.times
        delivery.checkpoints = [reading.checkpoint]
        receipt = await self._sink.deliver(delivery)
        if not reading.checkpoint.is_from_start:
            # A file that has changed brings its old saves again, which were counted before.
            receipt.skipped_expired = 0
        result.count_receipt(receipt)
        result.saves += sum(len(place.saves) for place in reading.times)
        result.warnings += reading.problems
