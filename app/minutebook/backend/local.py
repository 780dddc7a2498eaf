"""The backend on a store. A route calls it, and so does a command that doesn't go through a server."""

from minutebook.backend.clients import ClientMethods
from minutebook.backend.corrections import CorrectionMethods
from minutebook.backend.imports import ImportMethods
from minutebook.backend.people import PeopleMethods
from minutebook.backend.reports import ReportMethods
from minutebook.backend.sessions import SessionMethods
from minutebook.backend.statements import StatementMethods
from minutebook.backend.summaries import SummaryMethods
from minutebook.backend.sweeping import SweepMethods
from minutebook.backend.timesheets import TimesheetMethods
from minutebook.backend.tokens import TokenMethods
from minutebook.backend.usage import UsageMethods


class LocalBackend(
    ClientMethods,
    CorrectionMethods,
    ImportMethods,
    PeopleMethods,
    ReportMethods,
    SessionMethods,
    StatementMethods,
    SummaryMethods,
    SweepMethods,
    TimesheetMethods,
    TokenMethods,
    UsageMethods,
):
    """The typed client's methods, as coroutines on a store. Those of one name take and give the same."""
