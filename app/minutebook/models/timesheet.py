"""The timesheet."""

import datetime
from typing import Literal

from msgspec import Struct, field

Basis = Literal["active", "blocks", "attended", "focus"]
Overlap = Literal["split", "each"]
ExportFormat = Literal["csv", "toggl", "kimai"]


class SharedWith(Struct):
    """The clock minutes that this client had a claim to as well, or had been billed."""

    client: str
    minutes: int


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
    minutes: float


class RowSession(Struct, omit_defaults=True):
    session_id: str
    title: str | None
    project: str
    minutes: int
    # Whether a correction brought any of them here from another project.
    moved: bool = False


class MovedAway(Struct):
    """Worked minutes that a correction took from a row, to this project of another client."""

    project: str
    minutes: int


class Explanation(Struct):
    """How a row comes about. The minutes of the steps add up to its `billed_minutes`."""

    steps: list[BillingStep]
    sessions: list[RowSession]
    moved_away: list[MovedAway] = []


class TicketTime(Struct, omit_defaults=True):
    """A ticket's part of a row or a client. `ticket` is a key or a branch, or null for time with neither."""

    ticket: str | None
    minutes: float
    billed_minutes: int
    amount: str | None = None
    # Of a client's ticket: what its agents' requests cost at list prices, and whether some had no full price.
    cost_usd: str | None = None
    cost_is_short: bool = False


class Budget(Struct):
    """A client's hours for a calendar month, such as `2026-08`, and everyone's billed minutes in it."""

    client: str
    month: str
    hours: float
    billed_minutes: int


class BudgetList(Struct):
    budgets: list[Budget]


class Row(Struct, omit_defaults=True):
    """One client's day of one person. `minutes` is its share, and the two figures before it are not shared.

    `amount`, `currency` and `rate` need a rate, and `statement` a closed day. A server gives all the others.
    """

    date: datetime.date
    client: str
    person: str
    active_minutes: int
    block_minutes: int
    minutes: float
    billed_minutes: int
    amount: str | None = None
    currency: str | None = None
    projects: list[str] | None = None
    description: str | None = None
    added_minutes: int | None = None
    shared_with: list[SharedWith] | None = None
    statement: int | None = None
    rate: str | None = None
    explanation: Explanation | None = None
    tickets: list[TicketTime] | None = None


class Sum(Struct):
    """Some rows added up. `amounts` is by currency, which is empty for a rate that has none."""

    active_minutes: int
    block_minutes: int
    minutes: float
    billed_minutes: int
    amounts: dict[str, str]


class PersonTotals(Struct):
    person: str
    totals: Sum


class LeftOut(Struct):
    unattended_minutes: int = 0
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
    # What its agents' requests cost at list prices, if there were any. No export or statement has it.
    cost_usd: str | None = None
    unpriced_requests: int = 0
    underpriced_requests: int = 0
    tickets: list[TicketTime] = []
    # For the month of the range's last day. A member isn't told.
    budget: Budget | None = None
    # False for a project that is billed under its own name, and for a client that was removed.
    is_set_up: bool = False
    people: list[PersonTotals] = []


class Check(Struct, omit_defaults=True):
    """One reason why a bill may be wrong, with the client and days that it concerns. More codes may come."""

    code: str
    message: str
    client: str | None = None
    first: datetime.date | None = field(default=None, name="from")
    last: datetime.date | None = field(default=None, name="to")
    # Of `late_time`: the statement to supplement.
    statement: int | None = None
    # Of a closing's `over_budget`: the time that a write-down would take off.
    minutes: int | None = None


class Timesheet(Struct):
    """A range's rows. `unassigned_minutes` is the work without a client, whichever client was asked for."""

    rows: list[Row]
    totals: Sum
    clients: list[Account]
    left_out: LeftOut
    notices: list[str]
    unassigned_minutes: int = 0
    paying_totals: Sum | None = None
    checks: list[Check] = []
