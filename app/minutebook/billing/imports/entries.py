"""What a file has to import, whichever its format."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from minutebook.common.clock import MINUTES_A_DAY
from minutebook.errors import InvalidInput
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span

MAX_ENTRIES = 10_000
# What is left out, by cause, for people to read.
CAUSES = {
    "cancelled": "cancelled",
    "declined": "declined",
    "all_day": "all-day",
    "free": "marked as free",
    "future": "not over yet",
    "empty": "shorter than a minute",
    "closed": "on a closed day",
    "other_people": "of other people",
    "not_billable": "marked as not billable",
    "own_export": "exported by Minutebook",
    "unreadable": "unreadable",
    "known": "imported before",
    "overlapped": "wholly within other added time",
    "no_project": "without a project",
}


class FileEntry(NamedTuple):
    """A meeting or a row. `series` and `instance` stay the same if it is moved."""

    series: str
    instance: str
    span: Span
    title: str
    project: str = ""
    client: str = ""

    @property
    def key(self) -> str:
        return f"{self.series} {self.instance}"

    @property
    def origin(self) -> str:
        """What its corrections store of it. That has its own times, since theirs may be trimmed."""
        return f"{self.key} {self.span[0]} {self.span[1]}"


@dataclass
class Entries:
    """Those that begin in the period, and a count of the ones there that can't be added."""

    period: Period
    now: int
    found: list[FileEntry] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    notices: list[str] = field(default_factory=list)
    # The series and the keys that the file tells all about, so that a missing meeting was cancelled or moved.
    covered: set[str] = field(default_factory=set)

    def add(self, entry: FileEntry, cause: str | None = None) -> None:
        start, end = entry.span
        if not self.period.span[0] <= start < self.period.span[1]:
            return
        faults = {"empty": end <= start, "all_day": end - start >= MINUTES_A_DAY, "future": end > self.now}
        if cause := cause or next((name for name, holds in faults.items() if holds), None):
            self.left_out[cause] += 1
        else:
            self.found.append(entry)
        if len(self.found) + self.left_out.total() > MAX_ENTRIES:
            raise refusal(f"An import has at most {MAX_ENTRIES:,} meetings or rows. Choose a shorter range.")


def refusal(message: str) -> InvalidInput:
    return InvalidInput(message, "invalid_import")
