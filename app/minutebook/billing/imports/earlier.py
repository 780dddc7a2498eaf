"""Which earlier imports a file shows to be outdated."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from minutebook.billing.imports.entries import Entries, FileEntry
from minutebook.timeline.corrections import CorrectionRow


def key_of(row: CorrectionRow) -> str:
    return " ".join((row.origin or "").split()[:2])


def origin_of(row: CorrectionRow) -> str:
    return " ".join((row.origin or "").split()[:4])


def is_reworded(row: CorrectionRow, entry: FileEntry) -> bool:
    return (row.origin or "").split()[4:] not in ([], [entry.wording])


def series_of(row: CorrectionRow) -> str:
    return (row.origin or "").partition(" ")[0]


def is_within(row: CorrectionRow, start: int, end: int) -> bool:
    """Whether it was imported, as a meeting or a row that began in this span."""
    return row.origin is not None and start <= int(row.origin.split()[2]) < end


def is_cancelled(row: CorrectionRow, entries: Entries) -> bool:
    """Whether the file tells all about its series, and so would have it if it still took place."""
    is_covered = bool({series_of(row), key_of(row)} & entries.covered)
    return is_covered and series_of(row) not in entries.doubtful and is_within(row, *entries.span)


def from_the_same_source(live: Sequence[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    """The imports from this file's calendar or export that it would have, if they still held."""
    by_import = defaultdict(list)
    for row in live:
        if row.origin:
            by_import[row.import_id].append(row)
    covers = _covered_by_calendar if entries.table_series is None else _covered_by_table
    return [
        row
        for one_import in by_import.values()
        for row in covers(one_import, entries)
        if is_within(row, *entries.span) and series_of(row) not in entries.doubtful
    ]


def _covered_by_calendar(one_import: list[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    series, source = set(map(series_of, one_import)), one_import[0].import_source
    shared = len(series & entries.covered)
    if source and entries.source:
        # A name alone proves nothing, since Outlook calls each one "Calendar".
        is_same = source == entries.source and (shared > 0 or not entries.covered)
    else:
        # Two calendars may both have an invitation, but hardly half of them.
        is_same = 2 * shared >= len(series)
    return [row for row in one_import if is_same and is_within(row, *entries.whole_within)]


def _covered_by_table(one_import: list[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    if one_import[0].import_source not in (None, entries.source):
        return []
    starts = {entry.span[0] for entry in entries.found}
    of_its_days = [row for row in one_import if is_within(row, *entries.whole_within)]
    alike = [
        row for row in of_its_days if series_of(row) in (entries.table_series or ()) or row.start in starts
    ]
    if not alike or 2 * len(alike) < len(of_its_days):
        return []

    # An export may be of only some projects.
    projects = {row.project for row in alike}
    return [row for row in of_its_days if row.project in projects] + _redated(one_import, entries)


def _redated(one_import: list[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    """Rows from beyond the table's days, each of which it now has as a new row on that import's days."""
    keys = set(map(key_of, one_import))
    first, last = min(row.span for row in one_import)[0], max(row.span for row in one_import)[0]
    new = Counter(
        entry.series for entry in entries.found if entry.key not in keys and first <= entry.span[0] <= last
    )
    still_there = {entry.key for entry in entries.found}
    missing = [row for row in one_import if key_of(row) not in still_there]
    missed = Counter(map(series_of, missing))
    return [
        row
        for row in missing
        if not is_within(row, *entries.whole_within) and missed[series_of(row)] == new[series_of(row)]
    ]
