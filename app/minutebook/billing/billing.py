"""Make a timesheet from the store."""

import asyncio
from typing import TYPE_CHECKING, NamedTuple

from minutebook.billing.bill import Line, work_out
from minutebook.billing.clients import Clients
from minutebook.billing.sheet import timesheet
from minutebook.billing.terms import Options
from minutebook.models import Timesheet
from minutebook.timeline.work import Query

if TYPE_CHECKING:
    from minutebook.reports.reports import Reports


class Billed(NamedTuple):
    """A timesheet, with the lines that its exports are written from."""

    sheet: Timesheet
    lines: list[Line]


async def make_timesheet(reports: "Reports", query: Query, options: Options) -> Billed:
    found = await reports.read(query.span_to_read)

    def calculate() -> Billed:
        clients = Clients(reports.settings.clients, found.projects)
        bill = work_out(found.work, query, clients, options)
        return Billed(timesheet(bill, clients, options), bill.lines)

    billed = await asyncio.to_thread(calculate)
    if notice := await reports.retention_notice(query.period):
        billed.sheet.notices.append(notice)
    return billed
