"""All of billing, for the routes and the commands."""

from minutebook.billing.correcting import Corrector
from minutebook.billing.costs import Costs
from minutebook.billing.roster import Roster
from minutebook.billing.statements import Statements
from minutebook.billing.timesheets import Timesheets
from minutebook.reports.reports import Reports


class Office:
    def __init__(self, reports: Reports) -> None:
        self.timesheets = Timesheets(reports)
        self.costs = Costs(reports)
        self.roster = Roster(self.timesheets)
        self.corrector = Corrector(self.timesheets)
        self.statements = Statements(self.timesheets)
