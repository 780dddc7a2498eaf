"""Make a timesheet from the store."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from minutebook.billing.bill import Line, work_out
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
    clients = reports.settings.clients
    bill = await reports.compute(query, partial(work_out, clients=clients, options=options))
    sheet = timesheet(bill, clients, options)
    if notice := reports.retention_notice(query.period):
        sheet.notices.append(notice)
    return Billed(sheet, bill.lines)
