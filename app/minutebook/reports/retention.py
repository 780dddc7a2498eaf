"""Warn of a range that the sweep may have reached."""

from minutebook.common.clock import DAY, MINUTE, local_time
from minutebook.timeline.period import Period


def retention_notice(period: Period, retention_days: int, now: int) -> str | None:
    cutoff = (now - retention_days * DAY) // MINUTE
    if not retention_days or period.span[0] >= cutoff:
        return None
    return (
        f"The range reaches past retention ({retention_days} days): "
        f"minutes before {local_time(cutoff, period.zone):%Y-%m-%d %H:%M} may be gone."
    )
