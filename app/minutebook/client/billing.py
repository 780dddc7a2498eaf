"""The client's calls for timesheets, clients, corrections and statements."""

from datetime import date
from typing import Literal, Unpack

import msgspec

from minutebook.client.connection import ServerConnection, given, range_parameters, route_path
from minutebook.models import (
    Budget,
    BudgetList,
    ClientInfo,
    ClientList,
    ClientName,
    ClientTerms,
    Closing,
    Correction,
    CorrectionList,
    CorrectionPreview,
    NewCorrection,
    ProjectInfo,
    ProjectList,
    Statement,
    StatementList,
    StatementSummary,
    Summary,
    Timesheet,
    UsageKey,
    UsageReport,
)
from minutebook.models.billing import ClosingOptions, StatementOptions, closing_of, new_statement
from minutebook.models.imports import ImportResult, NewImport, UndoneImport
from minutebook.models.queries import Range, TimesheetRange
from minutebook.models.reports import Download
from minutebook.models.timesheet import ExportFormat


class BillingCalls(ServerConnection):
    def timesheet(self, **asked: Unpack[TimesheetRange]) -> Timesheet:
        """One row for each client, person and day. An unknown keyword is named in `notices`."""
        return self.call(Timesheet, "GET", "/reports/timesheet", query=range_parameters(asked))

    def timesheet_file(
        self, form: ExportFormat = "csv", *, email: str | None = None, **asked: Unpack[TimesheetRange]
    ) -> Download:
        """The timesheet as CSV, in our own columns or in those that Toggl or Kimai import."""
        return self._file("/reports/timesheet", range_parameters(asked) | given(format=form, email=email))

    def usage(
        self,
        by: UsageKey = "client",
        *,
        session_id: str | None = None,
        client: str | None = None,
        **asked: Unpack[Range],
    ) -> UsageReport:
        """Requests and tokens, with their cost at list prices."""
        parameters = range_parameters(asked) | given(by=by, session_id=session_id, client=client)
        return self.call(UsageReport, "GET", "/reports/usage", query=parameters)

    def usage_file(
        self,
        by: UsageKey = "client",
        *,
        session_id: str | None = None,
        client: str | None = None,
        **asked: Unpack[Range],
    ) -> Download:
        """The rows of `usage` as CSV."""
        parameters = range_parameters(asked) | given(
            by=by, session_id=session_id, client=client, format="csv"
        )
        return self._file("/reports/usage", parameters)

    def summary(self, by: Literal["day", "week"] = "day", **asked: Unpack[Range]) -> Summary:
        """What was done, by project and ticket. Its `markdown` is ready to paste."""
        return self.call(Summary, "GET", "/reports/summary", query=range_parameters(asked) | {"by": by})

    def budgets(self, day: date | None = None, *, tz: str | None = None) -> list[Budget]:
        """The clients' budgets in that day's month, or in this one."""
        return self.call(BudgetList, "GET", "/reports/budgets", query=given(day=day, tz=tz)).budgets

    def clients(self) -> list[ClientInfo]:
        return self.call(ClientList, "GET", "/clients").clients

    def set_client(
        self,
        name: str,
        terms: ClientTerms,
        *,
        strict: bool = False,
        version: str | None = None,
        new_name: str | None = None,
    ) -> ClientInfo:
        """Store a client, or replace its terms. Of those that can be left unset, it keeps what it has.

        With `strict`, what would be a notice is refused. With `version`, so is a client that has another.
        With `new_name`, it is renamed in the same step.
        """
        query = {"strict": strict or None, "version": version, "new_name": new_name}
        return self.call(ClientInfo, "PUT", route_path("clients", name), terms, query=query)

    def rename_client(self, name: str, new_name: str) -> ClientInfo:
        return self.call(ClientInfo, "PATCH", route_path("clients", name), ClientName(new_name))

    def remove_client(self, name: str) -> ClientInfo:
        return self.call(ClientInfo, "DELETE", route_path("clients", name))

    def projects(self, **asked: Unpack[Range]) -> list[ProjectInfo]:
        """The projects with their clients and minutes. Without a range, those of all time."""
        return self.call(ProjectList, "GET", "/projects", query=range_parameters(asked)).projects

    def preview_correction(self, correction: NewCorrection) -> CorrectionPreview:
        return self.call(CorrectionPreview, "POST", "/corrections/preview", correction)

    def correct(self, correction: NewCorrection) -> Correction:
        return self.call(Correction, "POST", "/corrections", correction)

    def corrections(
        self,
        *,
        person: str | None = None,
        days: int | None = None,
        first: date | None = None,
        last: date | None = None,
        tz: str | None = None,
    ) -> list[Correction]:
        """Oldest first. Without a range, those of all time."""
        query = range_parameters(given(person=person, days=days, first=first, last=last, tz=tz))
        return self.call(CorrectionList, "GET", "/corrections", query=query).corrections

    def undo_correction(self, correction_id: int) -> Correction:
        return self.call(Correction, "DELETE", f"/corrections/{correction_id:d}")

    def import_time(self, new: NewImport) -> ImportResult:
        """Add time from a calendar or a CSV file. With `dry_run`, only say what it would add."""
        return self.call(ImportResult, "POST", "/corrections/import", new)

    def undo_import(self, import_id: int) -> UndoneImport:
        return self.call(UndoneImport, "DELETE", f"/corrections/imports/{import_id:d}")

    def preview_statement(
        self, client: str, first: date, last: date, **options: Unpack[StatementOptions]
    ) -> Statement:
        """What closing these days would give. Pass its `version` on, to freeze just that."""
        new = new_statement(client, first, last, options)
        query = range_parameters(given(client=client, first=first, last=last, tz=new.tz))
        query |= given(sender=new.sender, sender_address=new.sender_address) | _lines_as_parameters(new)
        return self.call(Statement, "GET", "/statements/preview", query=query)

    def close_statement(
        self, client: str, first: date, last: date, **options: Unpack[StatementOptions]
    ) -> Statement:
        """Freeze a client's days. Without `sender`, it is from the same one as the latest statement.

        Any check whose code isn't in `accept` refuses it, unless `strict` is false.
        """
        return self.call(Statement, "POST", "/statements", new_statement(client, first, last, options))

    def statements(self, *, session_id: str | None = None, review: bool = False) -> list[StatementSummary]:
        """Every statement, newest first, or those that name a session. `review` works their changes out."""
        query = given(session_id=session_id, review=review or None)
        return self.call(StatementList, "GET", "/statements", query=query).statements

    def statement(self, statement_id: int) -> Statement:
        return self.call(Statement, "GET", f"/statements/{statement_id:d}")

    def statement_file(self, statement_id: int, form: Literal["html", "csv"] = "html") -> bytes:
        """The copy for the client."""
        content, _ = self.download(f"/statements/{statement_id:d}", {"format": form})
        return content

    def preview_supplement(self, statement_id: int, **options: Unpack[ClosingOptions]) -> Statement:
        query = _lines_as_parameters(closing_of(options))
        return self.call(Statement, "GET", f"/statements/{statement_id:d}/supplement", query=query)

    def supplement_statement(self, statement_id: int, **options: Unpack[ClosingOptions]) -> Statement:
        return self.call(Statement, "POST", f"/statements/{statement_id:d}/supplement", closing_of(options))

    def void_statement(self, statement_id: int) -> Statement:
        return self.call(Statement, "POST", f"/statements/{statement_id:d}/void")


def _lines_as_parameters(closing: Closing) -> dict[str, object]:
    def as_json(value: object) -> str | None:
        return msgspec.json.encode(value).decode() if value else None

    return given(
        extras=as_json(closing.extras), tokens=as_json(closing.tokens), write_down=closing.write_down or None
    )
