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
    """The price of an hour."""

    rate: Decimal
    since: datetime.date | None = field(default=None, name="from")
    """The day from which it holds. Without one, it holds from the beginning."""
    person: Name | None = None
    """Whose rate it is. Theirs beats the one that names nobody."""


class ClientTerms(Struct, kw_only=True, forbid_unknown_fields=True):
    """What a client is billed for, and how. Of the last five, an absent one is kept, and null clears it."""

    projects: Annotated[list[PathText], Meta(max_length=1000)] = []
    """Globs of the projects' names or folders, such as `acme/*`."""
    basis: Basis = "focus"
    round_to: Annotated[int, Meta(ge=1, le=MAX_ROUNDING)] = 1
    currency: Name | None = None
    rates: Annotated[list[Rate], Meta(max_length=1000)] = []
    """Each holds until a later one begins."""
    ticket_keys: Annotated[list[Name], Meta(max_length=100)] | UnsetType | None = UNSET
    """Its tickets' prefixes, such as `ACME`, which then count in any letter case."""
    budget_hours: BudgetHours | UnsetType | None = UNSET
    """The hours that it allows for a calendar month."""
    locale: Text | UnsetType | None = UNSET
    """The language and number format of its statements, such as `de`."""
    address: NoteText | UnsetType | None = UNSET
    """Its address, for statements."""
    reference: Text | UnsetType | None = UNSET
    """Its order number or the like, for statements."""


class ClientInfo(ClientTerms, kw_only=True, forbid_unknown_fields=False):
    """A client."""

    name: str
    """The client's name."""
    source: Literal["store", "config"]
    """Whether it is in the store, or in the settings file."""
    hides_config: bool = False
    """Whether it is a stored one that has taken over from one in the settings."""
    notices: list[str] = []
    """What storing it has changed that may surprise."""
    version: str | None = None
    """It differs whenever the terms do."""


class ClientName(Struct, forbid_unknown_fields=True):
    name: str
    """The new name."""


class ClientList(Struct):
    clients: list[ClientInfo]
    """By name."""


class ProjectInfo(Struct):
    """A project."""

    name: str
    """The project's name."""
    roots: list[str]
    """Its top folders."""
    client: str | None
    """The client that it is billed to, if it has one."""
    minutes: int
    """Its active minutes, the ignored ones among them."""
    ignored_minutes: int
    added_minutes: int
    problem: str | None = None
    """Why it can't have a client, such as two whose globs tie."""
    editor_minutes: int = 0
    """The minutes that have a save or an editor's heartbeat."""
    focus_minutes: int = 0
    agent_minutes: int = 0


class ProjectList(Struct):
    projects: list[ProjectInfo]
    """Those that have any time."""


class NewCorrection(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A correction to make."""

    kind: CorrectionKind
    """Add time, move it to another project, ignore it, or describe a client's day."""
    person: Name | None = None
    session_id: Name | None = None
    """The session to move or ignore."""
    project: PathText | None = None
    """The project to move or ignore. For added time, the project or client that gets it."""
    to: PathText | None = None
    """The project or client to move it to."""
    start: Text | None = None
    """In ISO 8601. With `tz`, it may be local, as `2026-08-18 14:30` or `2pm`."""
    end: Text | None = None
    """Likewise. Without either, a move or an ignore covers all time."""
    client: PathText | None = None
    """The client whose day a note describes."""
    date: datetime.date | None = None
    """The day of a note, or of a local time that names none."""
    note: NoteText | None = None
    """What was done. The client reads it on the bill."""
    tz: Name | None = None
    duration: Text | None = None
    """For added time, as `45m` or `1h30`. It goes with a start or an end, or else ends now."""


class Effect(Struct):
    """One client's totals over the days that a correction covers."""

    client: str
    before: Sum
    """Its totals without the correction."""
    after: Sum
    """Its totals with it."""
    first_date: datetime.date
    """The day of its first row."""
    last_date: datetime.date
    """The day of its last row."""
    statement: int | None = None
    """Set if these are the totals of the supplement that this statement could have."""
    is_set_up: bool = True
    """False for a project that has no client. Its totals are then the person's own time on it."""


class CorrectionPreview(Struct):
    """What a correction would do. `person`, `start` and `end` say how it was understood."""

    effects: list[Effect]
    notices: list[str]
    supplements: list[Effect] = []
    person: str | None = None
    start: str | None = None
    end: str | None = None


class Correction(Struct, kw_only=True):
    """A stored correction. Only the answer to making or undoing it has its effects and notices."""

    id: int
    """The number to undo it by."""
    kind: CorrectionKind
    """Whether it adds, moves or ignores time, or describes a client's day."""
    person: str | None
    session_id: str | None
    project: str | None
    to: str | None
    """Where it moves time to."""
    start: str | None
    end: str | None
    client: str | None
    date: datetime.date | None
    """The day that a note describes."""
    note: str | None
    created_at: str
    undone_at: str | None
    """When it was undone, if it was."""
    made_by: str | None = None
    """A person, or `admin` for the shared token and for commands on the store."""
    made_as: Literal["admin", "member"] | None = None
    """The role that they had. A member can't undo an admin's."""
    undone_by: str | None = None
    """Who undid it."""
    import_id: int | None = None
    session_title: str | None = None
    """Its session's title, until that is purged."""
    session_project: str | None = None
    """Its session's project, likewise."""
    effects: list[Effect] = []
    supplements: list[Effect] = []
    notices: list[str] = []


class CorrectionList(Struct):
    corrections: list[Correction]
    """Oldest first, the undone ones too."""


class Extra(Struct, frozen=True, forbid_unknown_fields=True):
    """A line of a statement besides its hours."""

    text: Name
    """What the line says."""
    amount: Decimal
    """In the statement's currency. It may be negative."""


class TokenTerms(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to pass the cost of the tokens on to the client."""

    markup: Decimal = Decimal(0)
    """In per cent."""
    exchange_rate: Decimal | None = None
    """The price of one USD in the statement's currency."""


class Closing(Struct, kw_only=True, forbid_unknown_fields=True):
    """How to close a statement or a supplement."""

    extras: Annotated[list[Extra], Meta(max_length=100)] = []
    """Lines besides the hours."""
    write_down: bool = False
    """Add a line that takes off the hours over the budget."""
    tokens: TokenTerms | None = None
    """Add a line for the agents' tokens."""
    strict: bool = True
    """Refuse, if there is any check whose code isn't in `accept`."""
    accept: Annotated[list[Name], Meta(max_length=100)] = []
    """The codes of the checks that you have looked at."""
    version: Name | None = None
    """Refuse, unless it is still as in the preview that had this version."""


class NewStatement(Closing):
    """The days to close."""

    client: PathText
    first: datetime.date = field(name="from")
    last: datetime.date = field(name="to")
    tz: Name | None = None
    sender: Text | None = None
    """Who it is from. By default, the same as on the latest statement."""
    sender_address: NoteText | None = None


class StatementSummary(Struct, kw_only=True):
    """A statement without its rows."""

    id: int
    """Its number, which is 0 in a preview."""
    number: int
    """The same as `id`."""
    status: Literal["preview", "closed", "void"]
    """A void one bills nothing, and its days are open again."""
    client: str
    first: datetime.date = field(name="from")
    last: datetime.date = field(name="to")
    timezone: str
    supplements: int | None
    """The statement that this one adds late time to."""
    closed_at: str
    """When it was closed."""
    voided_at: str | None
    """When it was voided, if it was."""
    basis: Basis
    round_to: int
    currency: str | None
    totals: Sum
    sender: str = ""
    changed_days: int | None = None
    """Once it has been reviewed, how many days would now come out differently."""
    late_minutes: float | None = None
    """Once it has been reviewed, the minutes that a supplement would bill."""
    sender_address: str = ""
    extras: list[Extra] = []
    """Its lines besides the hours."""
    amounts_due: dict[str, str] = {}
    """By currency, the amounts of `totals` with the extras."""


class Change(Struct):
    """A day that would now come out differently."""

    date: datetime.date
    person: str
    before: Sum
    """What was billed."""
    after: Sum
    """What would be billed now."""
    late_minutes: float
    """What a supplement would bill."""
    description: str | None = None
    """The description that it would have now."""
    reasons: list[str] = []
    """Why it differs, for people to read."""


class Statement(StatementSummary, kw_only=True):
    rows: list[Row]
    people: list[PersonTotals] = []
    """Each person's part, if it has several."""
    changes: list[Change] = []
    """The days that would now come out differently."""
    checks: list[Check] = []
    """Why it may be wrong. Only a preview and the answer to a closing have them."""
    notices: list[str] = []
    version: str | None = None
    """In those two answers. It differs whenever the client's copy would, but for its sender."""
    copy: str | None = None
    """The client's copy in HTML, if that was asked for."""


class StatementList(Struct):
    statements: list[StatementSummary]
    """Newest first."""


MAX_IMPORT_BYTES = 32 * 2**20
DateOrder = Literal["dmy", "mdy"]


class NewImport(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A calendar or a CSV file, and the days to take from it."""

    text: str = ""
    """The file as text."""
    days: Annotated[int, Meta(ge=1, le=MAX_DAYS)] | None = None
    """Take the last days, today included."""
    first: datetime.date | None = field(default=None, name="from")
    last: datetime.date | None = field(default=None, name="to")
    tz: Name | None = None
    person: Name | None = None
    project: PathText | None = None
    """For the rows that get no project otherwise."""
    email: Name | None = None
    """Whose answers to invitations, and whose rows, count."""
    date_order: DateOrder | None = None
    """For a CSV file whose dates could be read either way."""
    choices: dict[str, PathText | None] = {}
    """By a row's `key`: its project, or null to leave it out. The rest of its series follows a project."""
    dry_run: bool = False
    """Say what it would do, and store nothing."""
    content: bytes = b""
    """The file's bytes in Base64, in place of `text`. It may be a zip file with one calendar in it."""
    take_back: bool = True
    """Whether to take back earlier imports from the same calendar or export that this file no longer has."""


class ImportRow(Struct):
    """A meeting or a row that isn't stored yet."""

    key: str
    """What `choices` calls it."""
    start: str
    end: str
    title: str
    """Its title, which becomes the note."""
    project: str | None
    """Where it goes. Without a project, it isn't added."""
    minutes: int
    """What it adds, once overlaps are trimmed."""
    moved: bool = False
    """Whether it replaces its earlier import."""
    series: str = ""
    """The meetings of one series, and the rows of one project and note, have the same."""
    trimmed_minutes: int = 0
    """What other added time has of it already."""


class LeftOutRow(Struct):
    """A meeting or a row that isn't added."""

    title: str
    """Its title."""
    start: str | None
    cause: str
    """Why, as `left_out` names it."""
    reason: str
    """Why, for people to read."""
    key: str | None = None
    """Set if it can be chosen all the same."""


class ImportResult(Struct):
    """What an import did, or would do."""

    id: int | None
    """The number to undo it by. It is null unless something changed."""
    rows: list[ImportRow]
    """What is new."""
    added_minutes: int
    withdrawn: int
    """How many earlier imports go, since their meetings were cancelled, declined or moved."""
    left_out: dict[str, int]
    """How many were left out, by cause."""
    effects: list[Effect]
    notices: list[str]
    left_out_rows: list[LeftOutRow] = []
    """Each one that was left out."""
    taken_back: list[ImportRow] = []
    """Those of `withdrawn` that are simply gone from the file."""
    needs_email: bool = False
    """Whether some meetings are left out only because it isn't known whose calendar this is."""


class UndoneImport(Struct):
    id: int
    """The import's number."""
    undone: int
    """How many corrections were undone."""
    restored: int
    """How many that the import had replaced hold again."""
