"""Random months, with everything that can happen to a bill."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from msgspec import structs

from minutebook.backend.billing import with_inputs
from minutebook.backend.local import Caller
from minutebook.backend.sessions import start_session
from minutebook.backend.timesheets import with_sheet
from minutebook.backend.upkeep import sweep
from minutebook.billing.terms import Options
from minutebook.common.clock import MINUTE, format_minute
from minutebook.errors import Conflict, Forbidden, InvalidInput, NotFound
from minutebook.models import Activity, ClientTerms, NewCorrection, NewSession, Rate
from minutebook.timeline.period import Period
from tests.support import effort
from tests.support.clock import minute
from tests.support.postgresql import on_both_databases

pytestmark = [pytest.mark.anyio, on_both_databases]

FIRST = date(2026, 12, 20)
CLIENTS = ["A", "B", "C"]
PROJECTS = ["a/1", "a/2", "b/1", "c/1", "hobby"]
FOLDERS = ["/w", "/w", "/w", "/clients/a", "/clients/b/x"]
ZONES = ["UTC", "UTC", "Europe/Berlin", "America/St_Johns"]


class Month:
    def __init__(self, seed, backend, clock):
        self.dice = random.Random(seed)
        self.backend = backend
        self.clock = clock
        # Each session's person.
        self.sessions = {}
        self.sent = {}
        self.people = ["ann", "ann", "bob", "cy"]

    def backend_of(self, member):
        return replace(self.backend, caller=Caller("member", member)) if member else self.backend

    def session_of(self, member):
        return self.dice.choice(
            [name for name, person in self.sessions.items() if member in (None, person)] or ["none"]
        )

    async def client(self):
        return self.dice.choice([each.name for each in await self.backend.clients()] or CLIENTS)

    def span(self):
        """Near midnight, where days and zones part, and where everything overlaps."""
        start = minute(f"{FIRST}T22:00Z") + 1440 * self.dice.randrange(3) + self.dice.randrange(240)
        return start, start + self.dice.randint(1, 90)

    async def work(self, member=None):
        dice = self.dice
        start, end = self.span()
        name = f"s{len(self.sessions)}"
        self.sessions[name] = member or dice.choice(self.people)
        new = NewSession(
            dice.choice(FOLDERS),
            id=name,
            project=dice.choice(PROJECTS),
            person=self.sessions[name],
            created_at=format_minute(start),
        )
        await start_session(self.backend, new)
        minutes = [each for each in range(start, end) if dice.random() < 0.7]
        events = [
            {"ts": format_minute(each), "by": "person" if dice.random() < 0.05 else "machine"}
            for each in minutes
        ]
        await self.backend.post_events(name, Activity(events))

    async def set_client(self):
        dice = self.dice
        name = dice.choice(CLIENTS)
        terms = ClientTerms(
            projects=[f"{name.lower()}/*", f"/clients/{name.lower()}/*"],
            basis=dice.choice(["active", "blocks", "attended", "focus"]),
            round_to=dice.choice([1, 15]),
            rates=[
                Rate(Decimal(dice.randrange(200)), person=who) for who in (None, dice.choice(self.people))
            ],
        )
        await self.backend.set_client(name, terms)

    async def rename_client(self):
        await self.backend.rename_client(await self.client(), self.dice.choice([*CLIENTS, "D", "E"]))

    async def rename_person(self):
        """To a new name, or to another person's."""
        old = self.dice.choice(self.people)
        new = self.dice.choice([f"{old}'", f"{old}'", self.dice.choice(self.people)])
        is_a_merge = new in self.people
        rows, fates = await self.rows(), await self.fates()
        await self.backend.rename_person(old, new)

        def renamed(person):
            return new if person == old else person

        self.people = [*map(renamed, self.people)]
        self.sessions = {name: renamed(person) for name, person in self.sessions.items()}
        after = await self.fates()
        assert {key: part.person for key, part in after.items()} == {
            key: renamed(part.person) for key, part in fates.items()
        }
        if not is_a_merge:
            amounts = {
                (renamed(person), *day): (row.minutes, row.amount) for (person, *day), row in rows.items()
            }
            assert {key: (row.minutes, row.amount) for key, row in (await self.rows()).items()} == amounts

    async def remove_client(self):
        await self.backend.remove_client(await self.client())

    async def correct(self, member=None):
        dice = self.dice
        backend = self.backend_of(member)
        kind = dice.choice(["add", "move", "move", "ignore"])
        new = NewCorrection(
            kind, person=member or dice.choice([*self.people, None]), project=dice.choice(PROJECTS)
        )
        if kind == "add" or dice.random() < 0.6:
            new.start, new.end = map(format_minute, self.span())
        if kind == "move":
            new.to = dice.choice([*PROJECTS, await self.client()])
        if kind != "add" and dice.random() < 0.5:
            new.project, new.session_id = None, self.session_of(member)
        before = (await self.billed())[0]
        made = await backend.correct(new)
        if dice.random() < 0.2:
            await backend.undo_correction(made.id)
            assert (await self.billed())[0] == before

    async def note(self, member=None):
        day = FIRST + timedelta(self.dice.randrange(4))
        text = f"By {member or 'an admin'}"
        await self.backend_of(member).correct(
            NewCorrection("note", client=await self.client(), date=day, note=text)
        )

    async def contradict(self, member):
        """Move or describe just what an admin has corrected."""
        backend = self.backend_of(member)
        admins = [
            each for each in await backend.corrections() if each.made_as == "admin" and not each.undone_at
        ]
        for made in self.dice.sample(admins, min(len(admins), 2)):
            if made.kind == "note":
                new = NewCorrection("note", client=made.client, date=made.date, note=f"By {member}")
            else:
                project = None if made.session_id else made.to or made.project
                new = NewCorrection("move", session_id=made.session_id, project=project, to=f"{member}'s own")
            await backend.correct(new)

    async def undo(self, member=None):
        await self.backend_of(member).undo_correction(
            self.dice.randint(1, len(await self.backend.corrections()) + 1)
        )

    async def close(self):
        first = FIRST + timedelta(self.dice.randrange(4))
        last = first + timedelta(self.dice.randrange(2))
        made = await self.backend.close_statement(
            await self.client(), first, last, tz=self.dice.choice(ZONES), strict=False
        )
        assert not any(each.late_minutes for each in (await self.backend.statement(made.id)).changes)
        self.sent[made.id] = await self.copies(made.id)

    async def supplement(self):
        made = await self.backend.supplement_statement(self.dice.randint(1, len(self.sent) + 1), strict=False)
        assert not any(each.late_minutes for each in (await self.backend.statement(made.id)).changes)
        self.sent[made.id] = await self.copies(made.id)

    async def void(self):
        await self.backend.void_statement(self.dice.randint(1, len(self.sent) + 1))

    async def purge(self, member=None):
        await self.backend_of(member).purge(self.session_of(member))

    async def act_as_a_member(self):
        member = self.dice.choice(self.people)
        weights = {
            self.correct: 5,
            self.contradict: 5,
            self.undo: 3,
            self.note: 1,
            self.work: 2,
            self.purge: 1,
        }
        [step] = self.dice.choices(list(weights), list(weights.values()))
        rows_before, fates_before = await self.rows(), await self.fates()
        await step(member)
        rows_after, fates_after = await self.rows(), await self.fates()

        for person, *day in rows_before | rows_after:
            before, after = rows_before.get((person, *day)), rows_after.get((person, *day))
            if person != member:
                assert after == before
            elif before and after and before.description == "By an admin":
                assert after.description == "By an admin"
        for session_minute, before in fates_before.items():
            if before.bound_by and (after := fates_after.get(session_minute)):
                was_ignored_by_an_admin = before.ignored and await self.kind_of(before.bound_by) == "ignore"
                assert after.ignored if was_ignored_by_an_admin else after.project == before.project

    async def kind_of(self, number):
        return next(each.kind for each in await self.backend.corrections() if each.id == number)

    async def rows(self):
        return {
            (row.person, row.client, row.date, row.statement): row for row in (await self.billed())[0].rows
        }

    async def fates(self):
        """The corrected work that each minute of each session is part of."""
        work = await with_inputs(self.backend, self.query(), lambda inputs: inputs.work)
        return {
            (part.session_id, each): part
            for part in work
            for span in part.minutes.spans()
            for each in range(*span)
        }

    async def sweep(self):
        cutoff, _ = self.span()
        settings = structs.replace(self.backend.settings, retention_days=1)
        backend = replace(self.backend, settings=settings, clock=lambda: (cutoff + 1440) * MINUTE)
        await sweep(backend, force=self.dice.random() < 0.5)

    def query(self, zone="UTC"):
        return self.backend.query_for(Period(FIRST - timedelta(1), FIRST + timedelta(5), ZoneInfo(zone)))

    async def billed(self, zone="UTC"):
        return await with_sheet(self.backend, self.query(zone), Options(), lambda *both: both)

    async def copies(self, number):
        files = [await self.backend.statement_file(number, form) for form in ("html", "csv")]
        rows = (await self.backend.statement(number)).rows
        return files, [(row.date, row.minutes, row.amount, row.description) for row in rows]

    async def check(self):
        _, bill = await self.billed(self.dice.choice(ZONES))
        billed, still_open = Counter(), set()
        for line in [*bill.lines, *(line for lines in bill.late_lines.values() for line in lines)]:
            steps = line.row.explanation.steps
            assert sum(step.minutes for step in steps) == pytest.approx(line.row.billed_minutes)
            assert line.row.minutes == pytest.approx(float(line.exact))
            for time in line.time:
                billed.update({(line.row.person, each): time.part for each in range(time.start, time.end)})
                if not line.row.statement:
                    still_open.update((line.row.person, each) for each in range(time.start, time.end))
        # Before a merge, each of the two may have been billed for the same minute.
        doubtful = still_open if len(set(self.people)) < 3 else billed
        assert max((billed[each] for each in doubtful), default=0) <= 1


@pytest.mark.parametrize("seed", range(effort.cases(3)))
async def test_no_minute_is_billed_twice_no_statement_changes_and_no_member_has_the_last_word(
    ledger, clock, seed, monkeypatch
):
    monkeypatch.setattr("minutebook.backend.people.TRUSTED_SECONDS", 0)
    month = Month(seed, ledger.backend, clock)
    for step in [month.set_client] * 6 + [month.work] * 14 + [month.correct, month.note] * 3:
        with suppress(Conflict, InvalidInput):
            await step()
    weights = {month.work: 8, month.correct: 6, month.close: 6, month.supplement: 5, month.set_client: 2}
    weights |= {month.undo: 1, month.void: 1, month.purge: 1, month.sweep: 0.5, month.rename_person: 2}
    weights |= {month.act_as_a_member: 14, month.note: 2, month.rename_client: 1, month.remove_client: 1}
    for step in month.dice.choices(list(weights), list(weights.values()), k=55):
        with suppress(Conflict, Forbidden, InvalidInput, NotFound):
            await step()
        await month.check()
    if not month.sent:
        pytest.skip("Ties refused every closing of this month.")
    assert {number: await month.copies(number) for number in month.sent} == month.sent
