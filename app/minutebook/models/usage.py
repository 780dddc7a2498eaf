"""What the agents' requests came to, in tokens and at list prices."""

import datetime
from typing import Literal

from msgspec import Struct

UsageKey = Literal["client", "project", "model", "agent", "day", "session", "ticket", "person"]


class UsageSum(Struct, kw_only=True):
    """Requests added up. `input_tokens` are without the cached ones, and `output_tokens` with the reasoning.

    `cost_usd` is for the requests that have a price. It is a lower bound for the `underpriced_requests`.
    """

    requests: int
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    output_tokens: int
    cost_usd: str
    unpriced_requests: int
    underpriced_requests: int = 0


class UsageRow(UsageSum, kw_only=True, omit_defaults=True):
    key: str
    # Of a session.
    title: str | None = None
    agent: str | None = None
    # Of a session: those of its last request in the range.
    project: str | None = None
    date: datetime.date | None = None
    person: str | None = None
    # Of a ticket, if its work has a client that is set up.
    client: str | None = None


class UsageReport(Struct):
    """Usage by one key. Days are in order, and other rows have the dearest first."""

    rows: list[UsageRow]
    totals: UsageSum
    notices: list[str] = []
