"""The timesheet."""

import datetime
from typing import Literal

from msgspec import Struct, field

Basis = Literal["active", "blocks", "attended", "focus"]
Overlap = Literal["split", "each"]
ExportFormat = Literal["csv", "worklog", "toggl", "kimai"]


class SharedWith(Struct):
    """Another client that had some of the same minutes."""

    client: str
    minutes: int
    """The clock minutes that it had a claim to as well, or had been billed."""


StepKind = Literal[
    "worked",
    "ignored",
    "unattended",
    "estimated",
    "away",
    "editor",
    "pauses",
    "added",
    "replaced",
    "shared",
    "rounding",
]


class BillingStep(Struct):
    kind: StepKind
    """What is added or taken off."""
    minutes: float
    """How much. It is negative for what is taken off."""


class RowSession(Struct, omit_defaults=True):
    session_id: str
    title: str | None
    project: str
    minutes: int
    """How many minutes it worked."""
    moved: bool = False
    """Whether a correction brought any of them here from another project."""


class MovedAway(Struct):
    """Work that a correction took from a row, to this project of another client."""

    project: str
    minutes: int
    """How many worked minutes it took."""


class Explanation(Struct):
    """How a row comes about."""

    steps: list[BillingStep]
    """Their minutes add up to the row's `billed_minutes`."""
    sessions: list[RowSession]
    """The sessions that worked."""
    moved_away: list[MovedAway] = []
    """What corrections gave to other clients."""


class TicketTime(Struct, omit_defaults=True):
    """A ticket's part of a row or a client."""

    ticket: str | None
    minutes: float
    """Its time before rounding."""
    billed_minutes: int
    amount: str | None = None
    cost_usd: str | None = None
    """Of a client's ticket: what its agents' requests cost at list prices."""
    cost_is_short: bool = False
    """Whether some of those requests had no full price."""


class Budget(Struct):
    """A client's hours for a calendar month, and everyone's billed minutes in it."""

    client: str
    month: str
    """Such as `2026-08`."""
    hours: float
    """What the client allows."""
    billed_minutes: int


class BudgetList(Struct):
    budgets: list[Budget]
    """One for each client that has a budget."""


class Row(Struct, omit_defaults=True):
    """One client's day of one person."""

    date: datetime.date
    client: str
    person: str
    active_minutes: int
    block_minutes: int
    minutes: float
    """Its time before rounding. A minute that several clients have is shared among them."""
    billed_minutes: int
    amount: str | None = None
    currency: str | None = None
    projects: list[str] | None = None
    """The projects that were worked on."""
    description: str | None = None
    """What the client reads on the bill."""
    added_minutes: int | None = None
    shared_with: list[SharedWith] | None = None
    """The clients that it shares minutes with."""
    statement: int | None = None
    """The number of its statement, if the day is closed."""
    rate: str | None = None
    explanation: Explanation | None = None
    """How its time comes about."""
    tickets: list[TicketTime] | None = None


class Sum(Struct):
    """Some rows added up."""

    active_minutes: int
    block_minutes: int
    minutes: float
    """Their time before rounding."""
    billed_minutes: int
    amounts: dict[str, str]
    """The money by currency, which is empty for a rate that has none."""


class PersonTotals(Struct):
    person: str
    totals: Sum


class LeftOut(Struct):
    """The agents' work that isn't billed."""

    unattended_minutes: int = 0
    """That of schedules and scripts."""
    estimated_minutes: int = 0


class Account(Struct):
    """One client's part of a timesheet. The terms are those of its last row."""

    client: str
    basis: Basis
    round_to: int
    rate: str | None
    currency: str | None
    totals: Sum
    paying: bool = False
    """Whether it has a rate."""
    cost_usd: str | None = None
    """What its agents' requests cost at list prices. No statement has it."""
    unpriced_requests: int = 0
    underpriced_requests: int = 0
    tickets: list[TicketTime] = []
    budget: Budget | None = None
    """Its budget for the month of the range's last day. A member isn't told."""
    is_set_up: bool = False
    """False for a project that is billed under its own name, and for a client that was removed."""
    people: list[PersonTotals] = []


class Check(Struct, omit_defaults=True):
    """One reason why a bill may be wrong, with the client and days that it concerns."""

    code: str
    """What a closing's `accept` calls it. More codes may come."""
    message: str
    """What may be wrong, and what to do."""
    client: str | None = None
    first: datetime.date | None = field(default=None, name="from")
    last: datetime.date | None = field(default=None, name="to")
    statement: int | None = None
    """Of `late_time`: the statement to supplement."""
    minutes: int | None = None
    """Of a closing's `over_budget`: the time that a write-down would take off."""


class Timesheet(Struct):
    """A range's rows."""

    rows: list[Row]
    totals: Sum
    clients: list[Account]
    """Each client's part."""
    left_out: LeftOut
    """The agents' work that isn't billed."""
    notices: list[str]
    unassigned_minutes: int = 0
    """The time that has no client, whichever client was asked for."""
    paying_totals: Sum | None = None
    """The sums over the clients that have a rate."""
    checks: list[Check] = []
    has_ties: bool = False
    """Whether some minute of the person's own time is split between clients. Reports give it to each."""
