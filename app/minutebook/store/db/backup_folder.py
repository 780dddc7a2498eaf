"""The folder of a store's own backups: what they are called, and which of them are kept.

A name such as `000012-2026-08-18-closing.db` has a counter, a UTC date and a reason. Only the counter gives
the order. So under a wrong clock, a backup is still the newest, and it takes the place of one other at most.
"""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from minutebook.common.clock import to_datetime
from minutebook.common.ids import digest
from minutebook.config import paths
from minutebook.store.db import files, permissions
from minutebook.store.db.location import Location

Reason = Literal[
    "daily",
    "closing",
    "void",
    "revocation",
    "rename",
    "purge",
    "restore",
    "before-upgrade",
    "before-sweep",
    "set-aside",
]

_DAILY_ONES = 7
_WEEKLY_ONES = 4
_SUFFIX = "-backups"
_NAME = re.compile(r"(\d+)-(\d{4}-\d\d-\d\d)-([a-z-]+)\.db")


class Backup(NamedTuple):
    number: int
    day: date
    reason: str
    path: Path


class BackupFolder:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._stem = location.path or _in_the_data_folder(location)
        self.path = self._stem.with_name(self._stem.name + _SUFFIX)

    def backups(self) -> list[Backup]:
        """The newest comes first."""
        found = []
        with suppress(OSError):
            for path in self.path.iterdir():
                if name := _NAME.fullmatch(path.name):
                    with suppress(ValueError):
                        found.append(Backup(int(name[1]), date.fromisoformat(name[2]), name[3], path))
        return sorted(found, reverse=True)

    def restorable(self) -> list[Backup]:
        """The same, without the stores that a restore has replaced."""
        return [backup for backup in self.backups() if backup.reason != "set-aside"]

    def newest(self) -> Backup | None:
        return next(iter(self.restorable()), None)

    def every_file(self) -> list[Path]:
        """The backups, and then the `.bak` files that releases before format 0007 left beside the store."""
        earlier = self._stem.parent.glob(f"{glob.escape(self._stem.name)}.before-*.bak")
        return [*(backup.path for backup in self.backups()), *sorted(earlier)]

    def is_due(self, now: int) -> bool:
        """Whether today's backup has yet to be made. A backup that is opened as a store gets none."""
        if self._stem.parent.name.endswith(_SUFFIX):
            return False
        newest = self.newest()
        return newest is None or newest.day != to_datetime(now).date() or newest.reason == "before-upgrade"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One process at a time changes the folder, so that no backup slips past a purge."""
        from filelock import FileLock  # slow to import

        with files.explaining_failure(self._location, self.path):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._give_to_owner(self.path)
            with FileLock(self.path / ".lock"):
                self._give_to_owner(self.path / ".lock")
                yield

    def next_path(self, reason: Reason, now: int) -> Path:
        number = max((backup.number for backup in self.backups()), default=0) + 1
        return self.path / f"{number:06}-{to_datetime(now).date()}-{reason}.db"

    @contextmanager
    def adding(self, reason: Reason, now: int) -> Iterator[tuple[Path, Path]]:
        """Yields a file to fill, and the path that it then gets. Hold the lock for this."""
        target = self.next_path(reason, now)
        with files.new_backup(self._location, target) as partial:
            yield partial, target
        self._give_to_owner(target)

        backups = self.backups()
        for backup in set(backups) - _to_keep(backups):
            backup.path.unlink()

    def _give_to_owner(self, path: Path) -> None:
        """What root makes for another user's store must stay in that user's reach."""
        if self._location.path:
            with suppress(OSError):
                permissions.copy_owner(self._location.path, path)


def _in_the_data_folder(location: Location) -> Path:
    name = quote(unquote(urlsplit(str(location)).path.lstrip("/")), safe="")
    return paths.default_database().with_name(f"postgresql-{name}-{digest(str(location))[:6]}")


def _to_keep(backups: list[Backup]) -> set[Backup]:
    """Of these, which come newest first: the latest, and then the last of each day and of each week."""
    # A store that a restore has replaced may have what no backup has.
    kept = {backup for backup in backups if backup.reason == "set-aside"}
    for reason in ("before-upgrade", "before-sweep"):
        kept.update([backup for backup in backups if backup.reason == reason][:1])

    rotating = [backup for backup in backups if backup not in kept]
    by_day: dict[date, Backup] = {}
    by_week: dict[tuple[int, ...], Backup] = {}
    for backup in rotating[1:]:
        if backup.day in by_day or len(by_day) < _DAILY_ONES:
            by_day.setdefault(backup.day, backup)
        elif len(by_week) < _WEEKLY_ONES:
            by_week.setdefault(backup.day.isocalendar()[:2], backup)
    return {*kept, *rotating[:1], *by_day.values(), *by_week.values()}
