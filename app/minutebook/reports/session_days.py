"""One session's minutes, by local day."""

from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from minutebook.common.clock import local_time
from minutebook.protocol import SessionDay
from minutebook.timeline.period import Period
from minutebook.timeline.work import Work, running_minutes, worked_minutes


def session_days(work: Sequence[Work], zone: ZoneInfo) -> list[SessionDay]:
    """One session's days, newest first. A fallback span is no minute."""
    real = [part for part in work if not part.estimated]
    worked = worked_minutes(real)
    running = running_minutes(real) - worked
    everything = (worked | running).spans()
    if not everything:
        return []
    first_minute = everything[0][0]
    last_minute = everything[-1][1] - 1
    period = Period(local_time(first_minute, zone).date(), local_time(last_minute, zone).date(), zone)

    work_by_day: defaultdict[int, list[Work]] = defaultdict(list)
    for part in real:
        for index, _ in (part.minutes | part.running).split(period.days):
            work_by_day[index].append(part)
    return [
        SessionDay(
            date=period.dates[index],
            active_minutes=len(worked.within(period.days[index])),
            running_minutes=len(running.within(period.days[index])),
            projects=sorted({part.project for part in own}),
            branches=sorted({part.branch for part in own if part.branch}),
        )
        for index, own in sorted(work_by_day.items(), reverse=True)
    ]
