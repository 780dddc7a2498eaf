"""Which of a statement's days have lost evidence to the sweep.

Any of a person's work can shape a line, by a share or an act. So each frozen line has a count of all of it,
and a day that was swept is whole again once sync has brought that much back.
"""

from datetime import date
from functools import cache, partial

from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Frozen, Line
from minutebook.common.values import MAX_GAP
from minutebook.timeline.spans import Span, overlaps
from minutebook.timeline.work import save_minutes


def count_evidence(frozen: Frozen, inputs: Inputs) -> None:
    reaches = _reaches(frozen)
    for line in frozen.lines:
        line.evidence = _evidence(inputs, line, reaches[line.row.date])


def expired_days(statement: Closed, inputs: Inputs, person: str) -> set[date]:
    swept = inputs.swept_time(person)
    if statement.span[0] - MAX_GAP >= max(swept.swept_before, swept.deleted_before):
        return set()

    reaches = _reaches(statement.frozen)
    supplements = [other for other in inputs.closed if other.row.supplements == statement.row.id]
    lines = [
        line
        for other in (statement, *supplements)
        for line in other.frozen.lines
        if line.row.person == person
    ]

    def is_whole(day: date) -> bool:
        own = [line for line in lines if line.row.date == day]
        return bool(own) and all(_evidence(inputs, line, reaches[day]) >= line.evidence for line in own)

    period = statement.frozen.period
    # What is kept of a day for the next one's sake may be all that it had. It is swept all the same.
    with_context = {period.dates[index] for index, _ in overlaps(period.days, swept.context)}
    return with_context | {
        day for day, (start, _) in reaches.items() if start < swept.deleted_before and not is_whole(day)
    }


def expired_minutes(statement: Closed, inputs: Inputs) -> int:
    """The most of its minutes that may have expired. Sync may have brought a part of a day back."""
    days_of = cache(partial(expired_days, statement, inputs))
    expired = 0
    for line in statement.frozen.lines:
        if line.row.date in days_of(line.row.person):
            swept = inputs.swept_time(line.row.person)
            end = max(swept.swept_before, swept.deleted_before)
            gone = sum(time.part * max(0, min(time.end, end) - time.start) for time in line.time)
            expired += max(0, round(gone) - (line.row.added_minutes or 0))
    return expired


def _reaches(frozen: Frozen) -> dict[date, Span]:
    """Each day with its margins, since work just outside it can give it a pause, or attend to it."""
    margin = max(frozen.terms.gap, frozen.terms.attention)
    period = frozen.period
    days = zip(period.dates, period.days, strict=True)
    return {day: (start - margin, end + margin) for day, (start, end) in days}


def _evidence(inputs: Inputs, line: Line, span: Span) -> int:
    own = [part for part in inputs.work if part.person == line.row.person]
    count = sum(len(part.minutes.within(span)) for part in own if part.is_an_agents and not part.estimated)
    return count + (len(save_minutes(own).within(span)) if line.terms.basis == "focus" else 0)
