"""Clients, corrections, imports and statements."""

import datetime
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from minutebook.common.values import MAX_DAYS, MAX_ROUNDING, BudgetHours, Name, NoteText, PathText, Text
from minutebook.models.timesheet import Basis, Check, PersonTotals, Row, Sum

CorrectionKind = Literal["add", "move", "ignore", "note"]
# The `version` of a client that doesn't exist yet.
NEW_CLIENT = "new"


class Rate(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The price of an hour, from this day on. Without a day, from the beginning.

    A `person`'s own rate beats the one that names nobody.
    """

    rate: Decimal
    since: datetime.date | None = field(default=None, name="from")
    person: Name | None = None


class ClientTerms(Struct, kw_only=True, forbid_unknown_fields=True):
    projects: Annotated[list[PathText], Meta(max_length=1000)] = []
    basis: Basis = "focus"
    round_to: Annotated[int, Meta(ge=1, le=MAX_ROUNDING)] = 1
    currency: Name | None = None
    rates: Annotated[list[Rate], Meta(max_length=1000)] = []
    # Storing a client keeps each of the rest that is left unset, and None clears it.
    ticket_keys: Annotated[list[Name], Meta(max_length=100)] | UnsetType | None = UNSET
    budget_hours: BudgetHours | UnsetType | None = UNSET
    locale: Text | UnsetType | None = UNSET
    address: NoteText | UnsetType | None = UNSET
    reference: Text | UnsetType | None = UNSET


class ClientInfo(ClientTerms, kw_only=True, forbid_unknown_fields=False):
    """A client. `hides_config` is set for a stored one that has taken over from one in the settings."""

    name: str
    source: Literal["store", "config"]
    hides_config: bool = False
    # Filled in the answer to storing it.
    notices: list[str] = []
    # It differs whenever the terms do.
    version: str | None = None


class ClientName(Struct, forbid_unknown_fields=True):
    name: str


class ClientList(Struct):
    clients: list[ClientInfo]


class ProjectInfo(Struct):
    """A project. Its active `minutes` include the ignored, and `problem` says why it can't have a client."""

    name: str
    roots: list[str]
    client: str | None
    minutes: int
    ignored_minutes: int
    added_minutes: int
    problem: str | None = None
    editor_minutes: int = 0


class ProjectList(Struct):
    projects: list[ProjectInfo]


class NewCorrection(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A correction to make. With `tz`, its times may be local, as `2026-08-18 14:30`, or `2pm` on `date`."""

    kind: CorrectionKind
    person: Name | None = None
    session_id: Name | None = None
    project: PathText | None = None
    to: PathText | None = None
    start: Text | None = None
    end: Text | None = None
    client: PathText | None = None
    date: datetime.date | None = None
    note: NoteText | None = None
    tz: Name | None = None
    # For added time, as `45m` or `1h30`. It goes with a start or an end, or else ends now.
    duration: Text | None = None


class Effect(Struct):
    """One client's totals over the days that a correction covers. The dates are its first and last row's."""

    client: str
    before: Sum
    after: Sum
    first_date: datetime.date
    last_date: datetime.date
    # If the totals are those of the supplement that this statement could have.
    statement: int | None = None


class CorrectionPreview(Struct):
    """What a correction would do. `person`, `start` and `end` say how it was understood."""

    effects: list[Effect]
    notices: list[str]
    supplements: list[Effect] = []
    person: str | None = None
    start: str | None = None
    end: str | None = None


class Correction(Struct, kw_only=True):
    """A stored correction. `effects` and all after it are filled in the answer to making or undoing it."""

    id: int
    kind: CorrectionKind
    person: str | None
    session_id: str | None
    project: str | None
    to: str | None
    start: str | None
    end: str | None
    client: str | None
    date: datetime.date | None
    note: str | None
    created_at: str
    undone_at: str | None
    # A person, or `admin` for the shared token and for commands on the store. Older corrections don't say.
    made_by: str | None = None
    made_as: Literal["admin", "member"] | None = None
    undone_by: str | None = None
    import_id: int | None = None
    # Those of its session, until that is purged.
    session_title: str | None = None
    session_project: str | None = None
    effects: list[Effect] = []
    supplements: list[Effect] = []
    notices: list[str] = []


class CorrectionList(Struct):
    corrections: list[Correction]


class Extra(Struct, frozen=True, forbid_unknown_fields=True):
    """A line of a statement besides its hours. The amount is in its currency, and may be negative."""

    text: Name
    amount: Decimal


class TokenTerms(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to pass the tokens on. `markup` is in per cent, and `exchange_rate` the price of one USD."""

    markup: Decimal = Decimal(0)
    exchange_rate: Decimal | None = None


class Closing(Struct, kw_only=True, forbid_unknown_fields=True):
    """How to close a statement or a supplement."""

    extras: Annotated[list[Extra], Meta(max_length=100)] = []
    # Add a line that takes off the hours over the budget.
    write_down: bool = False
    tokens: TokenTerms | None = None
    # Refuse, if there is any check whose code isn't in `accept`.
    strict: bool = True
    accept: Annotated[list[Name], Meta(max_length=100)] = []
    # Refuse, unless it is still as in the preview that had this one.
    version: Name | None = None


class NewStatement(Closing):
    """The days to close. Without `sender`, it is from the same one as the latest statement."""

    client: PathText
    first: datetime.date = field(name="from")
    last: datetime.date = field(name="to")
    tz: Name | None = None
    sender: Text | None = None
    sender_address: NoteText | None = None


class StatementSummary(Struct, kw_only=True):
    """A statement without its rows.

    `number` is the same as `id`, and 0 in a preview. `supplements` is the statement that this adds to.
    """

    id: int
    number: int
    status: Literal["preview", "closed", "void"]
    client: str
    first: datetime.date = field(name="from")
    last: datetime.date = field(name="to")
    timezone: str
    supplements: int | None
    closed_at: str
    voided_at: str | None
    basis: Basis
    round_to: int
    currency: str | None
    totals: Sum
    sender: str = ""
    # Once it has been reviewed: the days that would now differ, and the minutes that a supplement would bill.
    changed_days: int | None = None
    late_minutes: float | None = None
    sender_address: str = ""
    extras: list[Extra] = []
    # The amounts of `totals`, with the extras.
    amounts_due: dict[str, str] = {}


class Change(Struct):
    """A day that would now come out differently. A supplement would bill its `late_minutes`."""

    date: datetime.date
    person: str
    before: Sum
    after: Sum
    late_minutes: float
    description: str | None = None
    # For people to read, such as "work came late".
    reasons: list[str] = []


class Statement(StatementSummary, kw_only=True):
    rows: list[Row]
    # If it has several.
    people: list[PersonTotals] = []
    changes: list[Change] = []
    # Those of a preview, or of the closing that this answers.
    checks: list[Check] = []
    notices: list[str] = []
    # Likewise. It differs whenever the client's copy would, but for its sender.
    version: str | None = None
    # The client's copy in HTML, if that was asked for.
    copy: str | None = None


class StatementList(Struct):
    statements: list[StatementSummary]


MAX_IMPORT_BYTES = 32 * 2**20
DateOrder = Literal["dmy", "mdy"]


class NewImport(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A file's `text` or `content`, and the days to take. `email` says whose answers and rows count."""

    text: str = ""
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] | None = None
    first: datetime.date | None = field(default=None, name="from")
    last: datetime.date | None = field(default=None, name="to")
    tz: Name | None = None
    person: Name | None = None
    # For the rows that get no project otherwise.
    project: PathText | None = None
    email: Name | None = None
    # For a CSV file whose dates could be read either way.
    date_order: DateOrder | None = None
    # By a row's `key`: its project, or null to leave it out. The rest of its series follows a project.
    choices: dict[str, PathText | None] = {}
    dry_run: bool = False
    # In JSON, as Base64. It may be a zip file with one calendar in it.
    content: bytes = b""
    # Whether to take back earlier imports from the same calendar or export that this file no longer has.
    take_back: bool = True


class ImportRow(Struct):
    """A meeting or a row that isn't stored yet. `minutes` is what it adds, once overlaps are trimmed."""

    key: str
    start: str
    end: str
    title: str
    # Without one, it isn't added.
    project: str | None
    minutes: int
    # It replaces its earlier import.
    moved: bool = False
    # The meetings of one series, and the rows of one project and note, have the same.
    series: str = ""
    # What other added time has of it already.
    trimmed_minutes: int = 0


class LeftOutRow(Struct):
    """A meeting or a row that isn't added. One that has a `key` can be chosen all the same."""

    title: str
    start: str | None
    # As in `left_out`, and then for people to read.
    cause: str
    reason: str
    key: str | None = None


class ImportResult(Struct):
    """What an import did, or would do. `id` is null unless it changed something."""

    id: int | None
    rows: list[ImportRow]
    added_minutes: int
    # Earlier imports of meetings that have since been cancelled, declined or moved.
    withdrawn: int
    # How many were left out, by cause.
    left_out: dict[str, int]
    effects: list[Effect]
    notices: list[str]
    left_out_rows: list[LeftOutRow] = []
    # Those of `withdrawn` that are simply gone from the file.
    taken_back: list[ImportRow] = []
    # Whether some meetings are left out only because it isn't known whose calendar this is.
    needs_email: bool = False


class UndoneImport(Struct):
    """How many corrections were undone, and how many that the import had replaced hold again."""

    id: int
    undone: int
    restored: int
