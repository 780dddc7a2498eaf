"""Which earlier imports a file shows to be outdated."""

from collections import defaultdict
from collections.abc import Sequence

from minutebook.billing.imports.entries import Entries
from minutebook.timeline.corrections import CorrectionRow


def key_of(row: CorrectionRow) -> str:
    return " ".join((row.origin or "").split()[:2])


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
    """The imports from this file's calendar or export, of the days that it has all of."""
    by_import = defaultdict(list)
    for row in live:
        if row.origin:
            by_import[row.import_id].append(row)
    return [
        row
        for rows in by_import.values()
        if _is_same_source(rows, entries)
        for row in rows
        if is_within(row, *entries.span) and is_within(row, *entries.whole_within)
        if series_of(row) not in entries.doubtful
    ]


def _is_same_source(one_import: list[CorrectionRow], entries: Entries) -> bool:
    series, source = set(map(series_of, one_import)), one_import[0].import_source
    if entries.table_series is not None:
        starts = {entry.span[0] for entry in entries.found}
        has_a_row = series & entries.table_series or any(row.start in starts for row in one_import)
        return source in (None, entries.source) and bool(has_a_row)
    if source and entries.source:
        return source == entries.source
    # Two calendars may both have an invitation, but hardly half of them.
    return 2 * len(series & entries.covered) >= len(series)
