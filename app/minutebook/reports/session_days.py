"""One session's minutes, by local day."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from minutebook.common.clock import local_time
from minutebook.protocol import SessionDay
from minutebook.timeline.period import Period
from minutebook.timeline.spans import join, length, overlaps, split, subtract
from minutebook.timeline.work import Work, running_spans, worked_spans


def session_days(work: Sequence[Work], zone: ZoneInfo) -> list[SessionDay]:
    """Newest first. A fallback span is no minute."""
    real = [each for each in work if not each.estimated]
    worked = join(worked_spans(real))
    running = subtract(join(running_spans(real)), worked)
    everything = join([*worked, *running])
    if not everything:
        return []
    first_minute = everything[0][0]
    last_minute = everything[-1][1] - 1
    period = Period(local_time(first_minute, zone).date(), local_time(last_minute, zone).date(), zone)

    work_by_day: list[list[Work]] = [[] for _ in period.dates]
    for each in real:
        for index in {index for index, _ in overlaps(period.days, [*each.spans, *each.running])}:
            work_by_day[index].append(each)
    by_day = zip(
        period.dates, work_by_day, split(period.days, worked), split(period.days, running), strict=True
    )
    days = [
        SessionDay(
            date=date,
            active_minutes=length(worked_then),
            running_minutes=length(running_then),
            projects=sorted({each.project for each in own}),
            branches=sorted({each.branch for each in own if each.branch}),
        )
        for date, own, worked_then, running_then in by_day
        if own
    ]
    return days[::-1]
