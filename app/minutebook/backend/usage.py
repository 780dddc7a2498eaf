"""What work took, in time and in the agents' cost, and how much of their subscriptions is used."""

from functools import partial
from typing import Any

from msgspec.structs import replace

from minutebook.backend.local import LocalBackend
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.exports import usage_columns
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed
from minutebook.calls.reports import NewLimits, UsageExport, UsageQuery, Whose
from minutebook.common.cancellation import in_thread
from minutebook.common.clock import format_instant, parse_instant
from minutebook.common.ids import check_session_id
from minutebook.common.text import file_name
from minutebook.common.values import storable_or_none
from minutebook.errors import InvalidInput
from minutebook.messages import LimitReading
from minutebook.models import Limit, LimitList, NewLimit, UsageReport
from minutebook.models.queries import names_days
from minutebook.models.reports import Download
from minutebook.store.billing import statements
from minutebook.store.ledger import limits as stored_limits
from minutebook.store.reports import requests, swept, work
from minutebook.store.reports.swept import with_swept_days
from minutebook.usage.costs import Breakdown, UsageCalculation


async def usage(backend: LocalBackend, asked: UsageQuery) -> UsageReport:
    query = backend.query(asked)
    ticket, session_id = (asked.get("ticket") or "").strip().casefold(), asked.get("session_id")
    wanted = Breakdown(asked.get("by") or "client", asked.get("client") or None, ticket or None, session_id)
    if session_id:
        await backend.require_own_session(session_id)
        check_session_id(session_id)
        query = query if names_days(asked) else query.for_all_time()

    def read(connection: Any) -> tuple[UsageCalculation, list[str]]:
        scripts = backend.settings.scripts_are_attended
        if session_id:
            found = work.of_session(connection, session_id, scripts)
            notice = "This leaves out the session's swept days, whose totals know no sessions."
            whole, notices = query, [notice] if swept.has_swept_days(connection, session_id) else []
        else:
            found = work.between(connection, query.span_to_read, scripts, query.filter, query.gap)
            lacking = "sessions" if wanted.by == "session" else "machines" if query.filter.machine else ""
            whole, notices = with_swept_days(connection, query), backend.notices(connection, query, lacking)
        made = requests.between(connection, whole, session_id)
        minutes = [session.requests[end][0] for session in made.sessions for end in (0, -1)]
        rows = statements.in_force(connection, (min(minutes), max(minutes) + 1)) if minutes else []
        clients = backend.read_clients(connection)
        # These say whose each request is. They lack what a bill would need.
        inputs = Inputs(
            work=found.work,
            clients=clients,
            descriptions=Descriptions(clients, {}, []),
            closed=[*map(Closed.of, rows)],
            evidence=found.evidence,
            corrections=found.corrections,
        )
        whole = replace(whole, clients=clients)
        return UsageCalculation(made, inputs, backend.settings, whole, wanted), notices

    def add_up(found: tuple[UsageCalculation, list[str]]) -> UsageReport:
        calculation, notices = found
        report = calculation.report()
        report.notices += notices
        return report

    return await backend.calculate(read, add_up)


async def usage_file(backend: LocalBackend, asked: UsageExport) -> Download:
    report = await usage(backend, asked)
    by = asked.get("by") or "client"
    text = await in_thread(partial(usage_columns, report.rows, by))
    return Download(
        text.encode(),
        file_name(["usage by", by, asked.get("client"), asked.get("ticket")], "csv"),
        report.notices,
    )


async def limits(backend: LocalBackend, asked: Whose) -> LimitList:
    person = storable_or_none(backend.caller.narrowing(asked.person))
    found = await backend.store.read(stored_limits.in_force, person, backend.clock())
    return LimitList([_as_limit(whose, reading) for whose, reading in found])


async def record_limits(backend: LocalBackend, asked: NewLimits) -> LimitList:
    person, now = await backend.writer(asked.person), backend.clock()
    readings = [_as_reading(limit, now) for limit in asked.limits]
    # A status line repeats its reading several times a second, which is worth no write.
    if await backend.store.read(stored_limits.newer, person, readings, now):
        await backend.store.write(stored_limits.record, person, readings, now)
    return await limits(backend, Whose(person))


def _as_limit(person: str, reading: LimitReading) -> Limit:
    resets_at, seen_at = format_instant(reading.resets_at), format_instant(reading.seen_at)
    return Limit(reading.agent, person, reading.window_minutes, reading.used_percent, resets_at, seen_at)


def _as_reading(limit: NewLimit, now: int) -> LimitReading:
    try:
        resets_at = parse_instant(limit.resets_at)
        seen_at = parse_instant(limit.seen_at) if limit.seen_at else now
    except ValueError:
        raise InvalidInput("`resets_at` and `seen_at` are times in ISO 8601, with an offset.") from None
    return LimitReading(limit.agent, limit.window_minutes, limit.used_percent, resets_at, seen_at)
