"""No total and no open bill changes by a sweep: at any cutoff, and also if it is cut short."""

import random
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import msgspec
import pytest
from msgspec.structs import replace

from minutebook.backend import reports
from minutebook.backend.sessions import start_session
from minutebook.common.clock import DAY, MINUTE, format_minute
from minutebook.errors import Conflict, InvalidInput
from minutebook.messages import Delivery, EditorTime
from minutebook.models import Activity, ClientTerms, NewCorrection, NewSession, Rate
from minutebook.timeline.period import midnight
from tests.support import effort
from tests.support.postgresql import on_both_databases

pytestmark = [pytest.mark.anyio, on_both_databases]

FIRST = date(2026, 12, 10)
DAYS = 10
RANGE = {"first": FIRST - timedelta(2), "last": FIRST + timedelta(DAYS + 2)}
PEOPLE = ["ann", "ann", "bob", "cy"]
PROJECTS = ["a/1", "a/2", "b/1", "c/1", "hobby"]
BRANCHES = ["main", "master", "AB-1", "AB-2-fix", "wip", None]
ZONES = ["UTC", "Europe/Berlin", "America/St_Johns", "Asia/Kathmandu"]


class Killed(Exception):
    pass


class Fortnight:
    """Random work, most of it around midnight."""

    def __init__(self, seed, ledger):
        self.dice = random.Random(seed)
        ledger.settings = replace(
            ledger.settings,
            timezone=self.dice.choice(ZONES),
            gap_minutes=self.dice.choice([30, 30, 5, 200]),
            attention_minutes=self.dice.choice([15, 15, 0, 90]),
        )
        self.ledger = ledger
        self.backend = ledger.backend
        self.zone = ZoneInfo(ledger.settings.timezone)
        self.sessions = []

    def span(self):
        start = midnight(FIRST + timedelta(self.dice.randrange(DAYS)), self.zone) + self.dice.randrange(
            -120, 60
        )
        return start, start + self.dice.randint(1, 120)

    async def work(self):
        dice = self.dice
        start, end = self.span()
        name = f"s{len(self.sessions)}"
        self.sessions.append(name)
        project = dice.choice(PROJECTS)
        fields = {
            "project": project,
            "person": dice.choice(PEOPLE),
            "branch": dice.choice(BRANCHES),
            "title": name,
        }
        agent = dice.choice(["claude", "codex"])
        await start_session(
            self.backend, NewSession(f"/w/{project}", name, agent, created_at=format_minute(start), **fields)
        )
        if dice.random() < 0.1:
            await self.ledger.backend.end_session(name, format_minute(end))  # a fallback span
            return

        density = dice.choice([0.05, 0.7])
        minutes = [each for each in range(start, end) if dice.random() < density]
        minutes += [each + 1440 for each in minutes if dice.random() < 0.2]
        events = [
            {"ts": format_minute(each), "by": dice.choice(["person", *["machine"] * 5])} for each in minutes
        ]
        for number, event in enumerate(events[::4]):
            model = dice.choice(["claude-sonnet-4-5", "gpt-5", "nobody-knows"])
            # An id that comes again is a copy, with another time.
            event["usage"] = {"id": f"r{number % 7}", "model": model, "input_tokens": dice.randrange(300_000)}
        await self.ledger.backend.post_events(name, Activity(events, unattended=dice.random() < 0.1))

    async def save(self):
        start, end = self.span()
        project = self.dice.choice(PROJECTS)
        saves = [each * MINUTE for each in range(start, end, self.dice.choice([4, 14]))]
        time = EditorTime(project, f"/w/{project}", self.dice.choice(BRANCHES) or "", saves)
        await self.ledger.real.deliver(Delivery("laptop", self.dice.choice(PEOPLE), editor_time=[time]))

    async def correct(self):
        dice = self.dice
        kind = dice.choice(["add", "move", "ignore"])
        new = NewCorrection(kind, person=dice.choice(PEOPLE), project=dice.choice(PROJECTS))
        if kind == "add" or dice.random() < 0.7:
            new.start, new.end = map(format_minute, self.span())
        if kind == "move":
            new.to = dice.choice(PROJECTS)
        if kind != "add" and dice.random() < 0.5:
            new.project, new.person, new.session_id = None, None, dice.choice(self.sessions)
        await self.backend.correct(new)

    async def set_clients(self):
        for name, rate in (("A", 100), ("B", self.dice.choice([0, 50])), ("C", 0)):
            basis = self.dice.choice(["focus", "focus", "attended", "blocks", "active"])
            terms = ClientTerms(
                projects=[f"{name.lower()}/*"], basis=basis, currency="EUR", rates=[Rate(Decimal(rate))]
            )
            await self.backend.set_client(name, terms)

    async def close(self):
        for client in "AB":
            last = FIRST + timedelta(self.dice.randrange(DAYS // 2, DAYS))
            with suppress(InvalidInput):
                await self.backend.close_statement(client, RANGE["first"], last, strict=False)

    async def fill(self):
        await self.set_clients()
        for step in (
            [self.work] * 60 + [self.save] * 15 + [self.correct] * 10 + [self.close, self.work, self.correct]
        ):
            with suppress(Conflict, InvalidInput):
                await step()

    async def totals(self):
        """Every report that shows swept days, without what totals don't have."""
        backend = self.backend
        found = {}
        for name, only in {"all": {}, "person": {"person": "ann"}, "project": {"project": "a/1"}}.items():
            asked = RANGE | only
            found[name] = {
                "days": await reports.days(backend, asked),
                "heatmap": await reports.heatmap(backend, asked),
                "history": await backend.history_page(size=500, **asked),
                "projects": await backend.projects(**asked),
                "summary": [(await backend.summary(by, **asked)).parts for by in ("day", "week")],
            }
        for by in ("client", "project", "model", "agent", "day", "ticket", "person"):
            found[by] = await backend.usage(by, **RANGE)
        found["of one agent"] = await backend.usage("model", agent="codex", **RANGE)
        return _figures(msgspec.to_builtins(found), {"notice", "notices", "swept", "blocks", "titles"})

    async def bills(self):
        """What would be billed at a rate above 0, and what each statement says of its changes."""
        sheet = await self.backend.timesheet(**RANGE)
        rows = [row for row in sheet.rows if row.statement or Decimal(row.amount or 0)]
        late = []
        for statement in await self.backend.statements():
            with suppress(Conflict):
                supplement = await self.backend.preview_supplement(statement.id)
                late += [row for row in supplement.rows if Decimal(row.amount or 0)]
        # A row of added time alone may lose the count of what other clients' agents did meanwhile.
        return _figures(msgspec.to_builtins([rows, late]), {"shared_with"})


def _figures(value, without, path=()):
    """Each plain value under its path, so that a failure names it."""
    if not isinstance(value, dict | list | tuple):
        return {path: value}
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    inner = (_figures(each, without, (*path, name)) for name, each in parts if name not in without)
    return {path: figure for some in inner for path, figure in some.items()}


@pytest.mark.parametrize("seed", range(effort.cases(2)))
async def test_no_total_and_no_open_bill_changes(ledger, on_engines, seed):
    fortnight = Fortnight(seed, ledger)
    await fortnight.fill()
    totals, bills = await fortnight.totals(), await fortnight.bills()
    statements_left = [-1]

    def kill(_connection, _cursor, statement, *_):
        if statement.lstrip().startswith(("INSERT", "UPDATE", "DELETE")):
            statements_left[0] -= 1
            if statements_left[0] == 0:
                raise Killed

    on_engines("before_cursor_execute", kill)
    deleted = 0
    for day in sorted(fortnight.dice.sample(range(DAYS + 2), 3)):
        ledger.clock.now = midnight(FIRST + timedelta(day), fortnight.zone) * MINUTE + 180 * DAY + DAY // 2
        for statements_left[0] in (fortnight.dice.randint(1, 40), -1):
            with suppress(Killed):
                deleted += (await ledger.sweep()).deleted
            statements_left[0] = -1
            assert await fortnight.totals() == totals
            assert await fortnight.bills() == bills

    ledger.clock.advance(days=DAYS + 3)
    deleted += (await ledger.sweep(force=True)).deleted
    assert await fortnight.totals() == totals
    assert (deleted > 0, await ledger.rows()) == (True, [])
