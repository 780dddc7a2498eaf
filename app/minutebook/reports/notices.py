"""Sentences on why a report may show less than there was."""

from collections.abc import Collection, Iterator

from minutebook.agents import AGENTS
from minutebook.common.clock import local_time
from minutebook.config.settings import Settings
from minutebook.store.reports.shortfalls import Shortfalls
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span, intersect
from minutebook.timeline.work import Query


def of_retention(
    found: Shortfalls, query: Query, settings: Settings, lacking: str, is_a_bill: bool
) -> Iterator[str]:
    """`lacking` is what the report needs, and the totals of swept days don't have."""
    period = query.period
    if found.lost_before:
        day = local_time(found.lost_before, period.zone).date()
        yield (
            f"The range reaches past retention: work before {day} may be gone. "
            "With a longer `retention_days`, sync brings back what the transcripts still hold."
        )
    if not found.swept_days:
        return

    days = _days(found.swept_days, period)
    if lacking or found.names_a_root:
        unless = ", unless a statement has it" if is_a_bill else ""
        yield (
            f"This leaves out what was swept of {days}{unless}. "
            f"Past retention, only totals are kept, and they have no {lacking or 'folders'}."
        )
        return
    if query.gap != settings.gap_minutes or not set(found.swept_days) <= set(period.days):
        yield f"The totals of {days} keep the time zone and the gap with which they were swept."
    if found.short_days:
        yield f"The totals of {_days(found.short_days, period)} lack work that came after they were swept."


def of_deleted_transcripts(found: Shortfalls, query: Query) -> Iterator[str]:
    by_agent: dict[str, list[Span]] = {}
    for machine in found.machines:
        for agent, holes in machine.blind_spots.holes.items():
            if query.filter.agent in (None, agent) and (inside := intersect([query.period.span], holes)):
                by_agent.setdefault(agent, []).extend(inside)

    for agent, holes in sorted(by_agent.items()):
        label = AGENTS[agent].label if agent in AGENTS else agent
        yield (
            f"Work of {_days(holes, query.period)} may be missing, since {label} deletes old transcripts "
            "and no sync ran in time. `minutebook setup` has them read as they are written."
        )


def _days(spans: Collection[Span], period: Period) -> str:
    """The period's days from the first of these spans to the last."""
    first = max(period.first, local_time(min(start for start, _ in spans), period.zone).date())
    last = min(period.last, local_time(max(end for _, end in spans) - 1, period.zone).date())
    return str(first) if first == last else f"{first} to {last}"
