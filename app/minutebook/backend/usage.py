"""What the agents cost."""

from functools import partial
from typing import Any

from minutebook.backend.local import LocalBackend
from minutebook.billing.exports import usage_columns
from minutebook.calls.reports import UsageExport, UsageQuery
from minutebook.common.cancellation import in_thread
from minutebook.common.ids import check_session_id
from minutebook.common.text import file_name
from minutebook.models import UsageReport
from minutebook.models.queries import names_days
from minutebook.models.reports import Download
from minutebook.store.billing.inputs import StoredUsage, read_usage
from minutebook.store.reports import swept
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.work import Query
from minutebook.usage.costs import usage_report


async def usage(backend: LocalBackend, asked: UsageQuery) -> UsageReport:
    query = backend.query(asked)
    by, session_id = asked.get("by") or "client", asked.get("session_id")
    if session_id:
        await backend.require_own_session(session_id)
        check_session_id(session_id)
        query = query if names_days(asked) else query.for_all_time()

    def read(connection: Any) -> tuple[StoredUsage, Query, list[str]]:
        if session_id:
            notice = "This leaves out the session's swept days, whose totals know no sessions."
            notices = [notice] if swept.has_swept_days(connection, session_id) else []
            return read_usage(connection, query, session_id), query, notices
        whole = with_swept_days(connection, query)
        lacking = "sessions" if by == "session" else "machines" if query.filter.machine else ""
        return read_usage(connection, whole, None), whole, backend.notices(connection, query, lacking)

    def add_up(found: tuple[StoredUsage, Query, list[str]]) -> UsageReport:
        stored, whole, notices = found
        report = usage_report(stored, backend.settings, whole, by, asked.get("client"))
        report.notices += notices
        return report

    return await backend.calculate(read, add_up)


async def usage_file(backend: LocalBackend, asked: UsageExport) -> Download:
    report = await usage(backend, asked)
    by = asked.get("by") or "client"
    text = await in_thread(partial(usage_columns, report.rows, by))
    return Download(text.encode(), file_name(["usage by", by, asked.get("client")], "csv"), report.notices)
