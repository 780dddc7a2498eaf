"""The history of saves that VS Code and its forks keep. The snapshots beside it are never opened."""

import asyncio
import os
import time
from collections.abc import Collection
from functools import cache
from pathlib import Path
from time import time_ns
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct
from platformdirs.unix import Unix

from minutebook.agents.base import places
from minutebook.common.clock import MINUTE, milliseconds
from minutebook.common.folders import with_parents
from minutebook.common.ids import digest
from minutebook.common.values import MAX_INTEGER, MAX_PATH, storable
from minutebook.config.settings import Settings
from minutebook.messages import Checkpoint, Delivery, EditorTime, Sink
from minutebook.sync.discovery import FileProblem
from minutebook.sync.history_look import ENTRIES, Look
from minutebook.sync.outcome import SyncResult
from minutebook.sync.projects import Checkouts, Site, Sites, git_folder_above, home_folders
from minutebook.sync.reading import KnownFiles, cores

_DESKTOPS = (
    "Code",
    "Code - Insiders",
    "VSCodium",
    "Cursor",
    "Windsurf",
    "Antigravity",
    "Antigravity IDE",
    "Kiro",
)
_REMOTES = (
    "vscode-server",
    "vscode-server-insiders",
    "vscodium-server",
    "cursor-server",
    "windsurf-server",
    "antigravity-server",
    "kiro-server",
)
# Any other label is an agent's or an extension's. It may hold a prompt, so it goes no further than here.
_PERSONS_LABELS = (
    None,
    "undoRedo.source",
    "searchReplace.source",
    "renamed.source",
    "moved.source",
    "textFileCreate.source",
)
_READER_VERSION = 1
# A file's date is only as exact as its file system.
_SLACK_NS = 2 * 10**9


class History(NamedTuple):
    """One editor's folder. In a remote's own, a remote address is a path on this machine."""

    path: Path
    is_remote: bool


class _Entry(Struct):
    timestamp: Annotated[int, Meta(ge=0, le=MAX_INTEGER * MINUTE)]
    source: str | None = None


class _Entries(Struct):
    resource: str
    entries: list[msgspec.Raw]


_decode_entry = msgspec.json.Decoder(_Entry).decode


class HistoryReading(NamedTuple):
    times: list[EditorTime]
    checkpoint: Checkpoint
    problems: list[FileProblem]
    latest_without_project: int


def histories() -> list[History]:
    """Those that are on this machine."""
    code_server = Unix("code-server").user_data_path / "User"
    found = [History(user / "History", False) for user in places.user_folders(_DESKTOPS)]
    found += [
        History(user / "History", True) for user in (*places.remote_user_folders(_REMOTES), code_server)
    ]
    return [history for history in found if os.path.isdir(history.path)]


def plain_roots(session_folders: Collection[str]) -> frozenset[str]:
    """The folders that are projects though they are in no repository, since a session began there."""
    homes = {above for home in home_folders() for above in with_parents(home)}
    here = (folder for folder in session_folders if folder not in homes and os.path.isdir(folder))
    return frozenset(folder for folder in here if git_folder_above(folder) is None)


def read(
    history: History, look: Look, last: Checkpoint | None, roots: frozenset[str]
) -> HistoryReading | None:
    """What has changed since the checkpoint, or None. All is read again when the `plain_roots` differ."""
    changed_at = look.result()
    newest = max(changed_at.values(), default=0)
    fingerprint = digest(tuple(sorted(roots)))
    if last and (last.reader_version, last.fingerprint) != (_READER_VERSION, fingerprint):
        last = None
    if last and (last.size, last.mtime_ns) == (len(changed_at), newest):
        return None

    reader = _Reader(history, roots)
    changed = [name for name, at in changed_at.items() if last is None or at >= last.mtime_ns - _SLACK_NS]
    for name in changed:
        reader.read(os.path.join(history.path, name, ENTRIES))
    times = list(reader.times.values())
    if not times and len({problem.path for problem in reader.problems}) == len(changed) > 1:
        raise OSError(
            0,
            f"None of its {len(changed)} latest files can be read, such as {reader.problems[0].path}. "
            "If they are damaged, delete their folders. If the editor is new, so may its format be",
        )
    firsts = [min(time.saves + time.labelled) // MINUTE for time in times]
    if last and last.first_minute is not None:
        firsts.append(last.first_minute)
    # A save in the same tick of the file system's clock wouldn't change `newest`. So a fresh one is stored
    # a little off, and the next look reads it again.
    is_fresh = abs(time_ns() - newest) < _SLACK_NS
    checkpoint = Checkpoint(
        path=name_of(history),
        size=len(changed_at),
        mtime_ns=newest - 1 if is_fresh else newest,
        offset=0,
        fingerprint=fingerprint,
        state="{}",
        reader_version=_READER_VERSION,
        first_minute=min(firsts, default=None),
        is_from_start=last is None,
    )
    return HistoryReading(times, checkpoint, reader.problems, reader.latest_without_project)


def name_of(history: History) -> str:
    return storable(str(history.path), MAX_PATH)


class _Reader:
    def __init__(self, history: History, roots: frozenset[str]) -> None:
        self._scheme = ("file:", "vscode-remote:") if history.is_remote else ("file:",)
        self._roots = roots
        self._sites = Sites()
        self._checkouts_in = cache(Checkouts)
        self._git_folder_above = cache(git_folder_above)
        # By project, root and branch.
        self.times: dict[tuple[str, str, str], EditorTime] = {}
        self.problems: list[FileProblem] = []
        self.latest_without_project = 0

    def read(self, path: str) -> None:
        try:
            found = msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"), type=_Entries)
        except FileNotFoundError:
            return
        except (OSError, UnicodeError, msgspec.DecodeError, RecursionError) as error:
            cause = getattr(error, "strerror", None) or "It isn't a list of saves"
            self.problems.append(
                FileProblem(storable(path, MAX_PATH), f"{cause}, so its saves are left out.")
            )
            return
        file = places.path_in(found.resource) if found.resource.startswith(self._scheme) else None
        folder = os.path.dirname(storable(file or "", MAX_PATH))
        site = self._site_of(folder) if folder else None
        if site is None:
            if folder:
                changed_at = milliseconds(os.stat(path).st_mtime_ns)
                self.latest_without_project = max(self.latest_without_project, changed_at)
            return
        checkouts = self._checkouts_in(self._git_folder_above(folder))
        for raw in found.entries:
            try:
                entry = _decode_entry(raw)
            except msgspec.DecodeError:
                self.problems.append(FileProblem(storable(path, MAX_PATH), "A damaged save is left out."))
                continue
            key = site.project, site.root, checkouts.branch_at(entry.timestamp)
            time = self.times.get(key) or self.times.setdefault(key, EditorTime(*key))
            (time.saves if entry.source in _PERSONS_LABELS else time.labelled).append(entry.timestamp)

    def _site_of(self, folder: str) -> Site | None:
        site = self._sites.of(folder)
        if site.is_repository:
            return site
        known = next((above for above in with_parents(folder) if above in self._roots), None)
        return self._sites.of(known) if known else None


# A history has a folder for each file, which is too many to watch. So it is looked at, for a small
# share of the time. The pause goes by its size, since a look on a busy machine can take any time.
_LEAST_PAUSE_SECONDS = 5
_PAUSE_SECONDS_PER_FILE = 0.005


class EditorSync:
    def __init__(self, sink: Sink, settings: Settings) -> None:
        self._sink = sink
        self._settings = settings
        self._due_at = 0.0
        self._started: dict[History, Look] = {}
        # The histories that the last look couldn't read.
        self.unreadable: list[FileProblem] = []
        # When a file in no project's folder was last saved, as far as the histories were read.
        self.latest_without_project = 0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def look_ahead(self) -> None:
        """Start the next run's looks now, if there is another core for them."""
        if cores() == 1:
            return
        self._started = {history: Look(history.path) for history in histories()}
        for look in self._started.values():
            look.start()

    async def run(
        self, known: KnownFiles, session_folders: Collection[str], full: bool, result: SyncResult
    ) -> None:
        self.unreadable = []
        found = histories()
        roots = await asyncio.to_thread(plain_roots, session_folders if found else ())
        has_read = False
        unchanged_files = 0
        for history in found:
            name = name_of(history)
            look = self._started.pop(history, None) or Look(history.path)
            try:
                last = None if full else known.of(name)
                reading = await asyncio.to_thread(read, history, look, last, roots)
            except OSError as error:
                self.unreadable.append(FileProblem(name, error.strerror or "It can't be read"))
                continue
            if reading:
                has_read = True
                self.latest_without_project = max(self.latest_without_project, reading.latest_without_project)
                await self._deliver(reading, result)
                known.update([reading.checkpoint])
            elif last:
                unchanged_files += last.size
        result.errors += self.unreadable
        pause = 0 if has_read else _PAUSE_SECONDS_PER_FILE * unchanged_files
        self._due_at = time.monotonic() + max(pause, _LEAST_PAUSE_SECONDS)

    async def _deliver(self, reading: HistoryReading, result: SyncResult) -> None:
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
