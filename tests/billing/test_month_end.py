"""Random months, with everything that can happen to a bill."""

import random
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from minutebook.billing.terms import Options
from minutebook.common.clock import MINUTE, format_minute
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.ledger import sweeping
from minutebook.models import Activity, ClientTerms, NewCorrection, NewSession, Rate
from minutebook.timeline.period import Period
from tests.support import effort
from tests.support.clock import minute
from tests.support.postgresql import on_both_databases

pytestmark = [pytest.mark.anyio, on_both_databases]

FIRST = date(2026, 12, 20)
CLIENTS = ["A", "B", "C"]
PROJECTS = ["a/1", "a/2", "b/1", "c/1", "hobby"]
PEOPLE = ["ann", "ann", "bob"]
ZONES = ["UTC", "UTC", "Europe/Berlin", "America/St_Johns"]


class Month:
    def __init__(self, seed, ledger, backend, clock):
        self.dice = random.Random(seed)
        self.ledger = ledger
        self.backend = backend
        self.clock = clock
        self.sessions = []
        self.sent = {}

    def span(self):
        """Near midnight, where days and zones part, and where everything overlaps."""
        start = minute(f"{FIRST}T22:00Z") + 1440 * self.dice.randrange(3) + self.dice.randrange(240)
        return start, start + self.dice.randint(1, 90)

    async def work(self):
        dice = self.dice
        start, end = self.span()
        name = f"s{len(self.sessions)}"
        self.sessions.append(name)
        new = NewSession(
            "/w",
            id=name,
            project=dice.choice(PROJECTS),
            person=dice.choice(PEOPLE),
            created_at=format_minute(start),
        )
        await self.ledger.start(new)
        minutes = [each for each in range(start, end) if dice.random() < 0.7]
        events = [
            {"ts": format_minute(each), "by": "person" if dice.random() < 0.05 else "machine"}
            for each in minutes
        ]
        await self.ledger.post(name, Activity(events))

    async def set_client(self):
        dice = self.dice
        name = dice.choice(CLIENTS)
        terms = ClientTerms(
            projects=[f"{name.lower()}/*"],
            basis=dice.choice(["active", "blocks", "attended"]),
            round_to=dice.choice([1, 15]),
            rates=[Rate(Decimal(dice.randrange(200)))],
        )
        await self.backend.set_client(name, terms)

    async def correct(self):
        dice = self.dice
        kind = dice.choice(["add", "move", "ignore"])
        new = NewCorrection(kind, person=dice.choice([*PEOPLE, None]), project=dice.choice(PROJECTS))
        if kind == "add" or dice.random() < 0.8:
            new.start, new.end = map(format_minute, self.span())
        if kind == "move":
            new.to = dice.choice(PROJECTS)
        if kind != "add" and self.sessions and dice.random() < 0.5:
            new.project, new.session_id = None, dice.choice(self.sessions)
        before = (await self.billed())[0]
        made = await self.backend.correct(new)
        if dice.random() < 0.4:
            await self.backend.undo_correction(made.id)
            assert (await self.billed())[0] == before

    async def undo(self):
        await self.backend.undo_correction(self.dice.randint(1, 6))

    async def close(self):
        first = FIRST + timedelta(self.dice.randrange(4))
        last = first + timedelta(self.dice.randrange(2))
        made = await self.backend.close_statement(
            self.dice.choice(CLIENTS), first, last, tz=self.dice.choice(ZONES)
        )
        assert not any(each.late_minutes for each in (await self.backend.statement(made.id)).changes)
        self.sent[made.id] = await self.copies(made.id)

    async def supplement(self):
        made = await self.backend.supplement_statement(self.dice.randint(1, len(self.sent) + 1))
        assert not any(each.late_minutes for each in (await self.backend.statement(made.id)).changes)
        self.sent[made.id] = await self.copies(made.id)

    async def void(self):
        await self.backend.void_statement(self.dice.randint(1, len(self.sent) + 1))

    async def purge(self):
        await self.ledger.purge(self.dice.choice(self.sessions))

    async def sweep(self):
        cutoff, _ = self.span()
        await sweeping.sweep(self.ledger.store, 1, (cutoff + 1440) * MINUTE)

    async def billed(self, zone="UTC"):
        period = Period(FIRST - timedelta(1), FIRST + timedelta(5), ZoneInfo(zone))
        return await self.backend._timesheet(self.backend.query_for(period), Options())

    async def copies(self, number):
        files = [await self.backend.statement_file(number, form) for form in ("html", "csv")]
        return files, (await self.backend.statement(number)).rows

    async def check(self):
        _, bill = await self.billed(self.dice.choice(ZONES))
        billed = Counter()
        for line in [*bill.lines, *(line for lines in bill.late_lines.values() for line in lines)]:
            steps = line.row.explanation.steps
            assert sum(step.minutes for step in steps) == pytest.approx(line.row.billed_minutes)
            assert line.row.minutes == pytest.approx(float(line.exact))
            for time in line.time:
                billed.update({(line.row.person, each): time.part for each in range(time.start, time.end)})
        assert max(billed.values(), default=0) <= 1


@pytest.mark.parametrize("seed", range(effort.cases(3)))
async def test_no_minute_is_billed_twice_and_no_statement_changes(ledger, clock, seed):
    month = Month(seed, ledger.real, ledger.backend, clock)
    for step in [month.set_client] * 6 + [month.work] * 14:
        await step()
    weights = {month.work: 8, month.correct: 6, month.close: 6, month.supplement: 5, month.set_client: 2}
    weights |= {month.undo: 1, month.void: 1, month.purge: 1, month.sweep: 0.5}
    for step in month.dice.choices(list(weights), list(weights.values()), k=45):
        with suppress(Conflict, InvalidInput, NotFound):
            await step()
        await month.check()
    assert month.sent
    assert {number: await month.copies(number) for number in month.sent} == month.sent
