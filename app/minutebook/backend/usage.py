"""What the agents cost."""

from functools import partial
from typing import Unpack

from minutebook.backend.context import BackendContext
from minutebook.billing.exports.spreadsheets import usage_columns
from minutebook.common.cancellation import in_thread
from minutebook.common.ids import check_session_id
from minutebook.common.text import file_name
from minutebook.models import UsageKey, UsageReport
from minutebook.models.queries import Range, names_days
from minutebook.models.reports import Download
from minutebook.store.billing import inputs as stored_inputs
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
        report = await self.calculate(
            lambda connection: stored_inputs.read_usage(connection, query, session_id),
            lambda stored: usage_report(stored, self.settings, query, by, client),
        )
        if not session_id:
            report.notices += await self.notices_for(query)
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
