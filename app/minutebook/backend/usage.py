"""What the agents cost."""

from functools import partial
from typing import Any, Unpack

from minutebook.backend.context import BackendContext
from minutebook.billing.exports.spreadsheets import usage_columns
from minutebook.common.cancellation import in_thread
from minutebook.common.ids import check_session_id
from minutebook.common.text import file_name
from minutebook.models import UsageKey, UsageReport
from minutebook.models.queries import Range, names_days
from minutebook.models.reports import Download
from minutebook.store.billing.inputs import StoredUsage, read_usage
from minutebook.store.reports import shortfalls
from minutebook.store.reports.swept import with_swept_days
from minutebook.timeline.work import Query
from minutebook.usage.costs import usage_report


class UsageMethods(BackendContext):
    async def usage(
        self,
        by: UsageKey = "client",
        *,
        session_id: str | None = None,
        client: str | None = None,
        **asked: Unpack[Range],
    ) -> UsageReport:
        query = self.query(asked)
        if session_id:
            await self.require_own_session(session_id)
            check_session_id(session_id)
            query = query if names_days(asked) else query.for_all_time()

        def read(connection: Any) -> tuple[StoredUsage, Query]:
            whole = query if session_id else with_swept_days(connection, query)
            return read_usage(connection, whole, session_id), whole

        report = await self.calculate(
            read, lambda found: usage_report(found[0], self.settings, found[1], by, client)
        )
        if not session_id:
            lacking = "sessions" if by == "session" else "machines" if query.filter.machine else ""
            report.notices += await self.notices_for(query, lacking)
        elif await self.store.read(shortfalls.has_swept_days, session_id):
            report.notices.append("This leaves out the session's swept days, whose totals know no sessions.")
        return report

    async def usage_file(
        self,
        by: UsageKey = "client",
        *,
        session_id: str | None = None,
        client: str | None = None,
        **asked: Unpack[Range],
    ) -> Download:
        report = await self.usage(by, session_id=session_id, client=client, **asked)
        text = await in_thread(partial(usage_columns, report.rows, by))
        return Download(text.encode(), file_name(["usage by", by, client], "csv"), report.notices)
