"""Which of a statement's days have lost their evidence to the sweep."""

from collections import Counter
from datetime import date

from minutebook.billing.records import Closed, Line
from minutebook.store.books import StoredBooks
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Query, all_minutes, group


def expired_days(family: list[Closed], stored: StoredBooks, query: Query) -> set[date]:
    """`family` is a statement with its supplements. A day that sync has brought back since hasn't expired."""
    terms = family[0].frozen.terms
    # Work just before a day can give it a pause, or attend to it.
    intact_from = stored.swept_before + max(terms.gap, terms.attention, query.gap, query.attention)
    evidence = group(stored.found.evidence, lambda each: each.session_id)
    lines = [line for each in family for line in each.frozen.lines]

    def has_its_evidence(line: Line, day: Span) -> bool:
        missing = Counter[str]()
        for session in line.row.explanation.sessions if line.row.explanation else ():
            missing[session.session_id] += session.minutes
        for session_id in missing:
            missing[session_id] -= len(all_minutes(evidence.get(session_id, ())).within(day))
        return all(minutes <= 0 for minutes in missing.values())

    def is_back(day: Span, own: list[Line]) -> bool:
        was_swept = any(line.first_minute < stored.swept_before for line in own)
        return was_swept and all(has_its_evidence(line, day) for line in own)

    return {
        day
        for day, span in zip(query.period.dates, query.period.days, strict=True)
        if span[0] < intact_from and not is_back(span, [line for line in lines if line.row.date == day])
    }


def expired_minutes(statement: Closed, stored: StoredBooks, query: Query) -> int:
    days = expired_days([statement], stored, query)
    expired = 0
    for line in statement.frozen.lines:
        if line.row.date in days:
            gone = sum(
                time.part * max(0, min(time.end, stored.swept_before) - time.start) for time in line.time
            )
            expired += max(0, round(gone) - (line.row.added_minutes or 0))
    return expired
