"""Every call, described once: its route, its parameters and its answer.

The typed clients, the server's routes, the local backend and the commands all follow from this.
"""

from minutebook.calls.billing import ClientCalls, CorrectionCalls, StatementCalls
from minutebook.calls.ledger import CatalogCalls, LedgerCalls, PeopleCalls, StoreCalls
from minutebook.calls.reports import ReportCalls, TimesheetCalls, UsageCalls


class BackendCalls(
    LedgerCalls,
    CatalogCalls,
    ReportCalls,
    UsageCalls,
    TimesheetCalls,
    ClientCalls,
    CorrectionCalls,
    StatementCalls,
    PeopleCalls,
    StoreCalls,
):
    """The calls that a store can answer, with or without a server."""
