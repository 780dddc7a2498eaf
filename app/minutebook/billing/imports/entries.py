"""What a file has to import, whichever its format."""

from typing import NamedTuple

from msgspec import Struct

from minutebook.common.clock import MINUTES_A_DAY
from minutebook.common.ids import digest
from minutebook.errors import InvalidInput
from minutebook.timeline.spans import Span

MAX_ENTRIES = 10_000
# What is left out unless the user chooses it, by cause, for people to read.
OPTIONAL = {
    "private": "private",
    "out_of_office": "out of office",
    "tentative": "tentative",
    "unanswered": "unanswered",
    "delegated": "delegated",
    "unknown_answer": "perhaps not accepted",
    "free": "marked as free",
    "not_billable": "marked as not billable",
}
CAUSES = {
    **OPTIONAL,
    "cancelled": "cancelled",
    "declined": "declined",
    "all_day": "all-day",
    "future": "not over yet",
    "empty": "shorter than a minute",
    "closed": "on a closed day",
    "other_people": "of other people",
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
    # If the user adds it all the same, the client doesn't get its title.
    is_private: bool = False

    @property
    def key(self) -> str:
        return f"{self.series} {self.instance}"

    @property
    def origin(self) -> str:
        """What its corrections know it by. That has its own times, since theirs may be trimmed."""
        return f"{self.key} {self.span[0]} {self.span[1]}"

    @property
    def wording(self) -> str:
        """Its corrections store this after the origin, so that a corrected title or client shows."""
        return digest((self.client, "" if self.is_private else self.title))


class Unreadable(NamedTuple):
    title: str
    start: int | None
    problem: str


class Entries(Struct):
    """Those that begin in the `span` that was asked for."""

    span: Span
    now: int
    found: list[FileEntry] = []
    # Each with its cause.
    left_out: list[tuple[FileEntry, str]] = []
    unreadable: list[Unreadable] = []
    notices: list[str] = []
    # The series and the keys that the file tells all about, so that a missing meeting was cancelled or moved.
    covered: set[str] = set()
    # The series that it can't tell about, since they can't be read.
    doubtful: set[str] = set()
    # Within this span, the file has all of its calendar or export. A mailed invitation has none.
    whole_within: Span = (0, 0)
    # Stands for a calendar's name, or for a table's heading.
    source: str | None = None
    # Of a table, the series of all its rows. Other tables with the same heading are told apart by those.
    table_series: set[str] | None = None
    needs_email: bool = False

    def add(self, entry: FileEntry, cause: str | None = None) -> None:
        start, end = entry.span
        if not self.span[0] <= start < self.span[1]:
            return
        faults = {"empty": end <= start, "all_day": end - start >= MINUTES_A_DAY, "future": end > self.now}
        if cause is None or cause in OPTIONAL:
            cause = next((name for name, holds in faults.items() if holds), cause)
        if cause:
            self.left_out.append((entry, cause))
        else:
            self.found.append(entry)
        self._require_few()

    def add_unreadable(self, title: str, start: int | None, problem: str) -> None:
        self.unreadable.append(Unreadable(title, start, problem))
        self._require_few()

    def _require_few(self) -> None:
        if len(self.found) + len(self.left_out) + len(self.unreadable) > MAX_ENTRIES:
            raise refusal(f"An import has at most {MAX_ENTRIES:,} meetings or rows. Choose a shorter range.")


def refusal(message: str) -> InvalidInput:
    return InvalidInput(message, "invalid_import")
