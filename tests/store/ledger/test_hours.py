"""What is derived, or read in a narrower way, must equal the plain calculation."""

import asyncio
import random

import pytest
from msgspec.structs import replace
from sqlalchemy import select

from minutebook.backend.local import LocalBackend
from minutebook.backend.upkeep import sweep
from minutebook.common.clock import DAY, format_minute
from minutebook.store.db import tables
from minutebook.store.ledger.hours import hour_minutes
from tests.support import effort
from tests.support.clock import minute
from tests.support.postgresql import on_both_databases
from tests.support.posting import SYNC

PEOPLE = ["ana", "bob", "cleo"]
PROJECTS = ["acme/api", "acme/web", "hobby"]
FIRST = minute("2026-12-22T00:00Z")
# A few hours around two midnights, so that the sessions meet often.
WINDOWS = [FIRST + 1380, FIRST + 2 * 1440 + 1380]


class History:
    """Makes random changes to a store, through its server."""

    def __init__(self, api, clock, seed):
        self.api = api
        self.clock = clock
        self.random = random.Random(seed)
        self.corrections = []

    def minutes(self):
        start = self.random.choice(WINDOWS)
        return sorted(self.random.sample(range(start, start + 150), self.random.randint(2, 40)))

    def session(self):
        number = self.random.randrange(9)
        return f"s{number}", PEOPLE[number % 3]

    def sync_late(self):
        session_id, person = self.session()
        project = self.random.choice(PROJECTS)
        worked = self.minutes()
        work = {"project": project, "root": f"/{project}", "branch": "", "is_repository": True}
        work |= {"ticks": [(each * 60_000, each * 60_000, 1) for each in worked], "acts": worked[:1]}
        work |= {"unattended": self.random.random() < 0.2}
        session = {"id": session_id, "agent": "codex", "cwd": f"/{project}", "project": project}
        session |= {"work": [work], "file_key": 1, "from_subagent": self.random.random() < 0.4}
        if self.random.random() < 0.3:
            session["revision"] = {"minutes": self.minutes()}
        body = {"machine": "laptop", "person": person, "sessions": [session]}
        self.api.post(SYNC, json=body).raise_for_status()

    def post(self):
        session_id, person = self.session()
        body = {"id": session_id, "cwd": "/hobby", "person": person, "created_at": format_minute(FIRST)}
        self.api.post("/sessions", json=body).raise_for_status()
        events = [{"ts": format_minute(each)} for each in self.minutes()]
        self.api.post(f"/sessions/{session_id}/activity", json={"events": events}).raise_for_status()

    def correct(self):
        session_id, person = self.session()
        source, target = self.random.sample(PROJECTS, 2)
        first, *_, last = map(format_minute, self.minutes())
        scope = self.random.choice(
            [{"session_id": session_id}, {"project": source}, {"project": source, "person": person}]
        )
        change = self.random.choice([{"kind": "ignore"}, *[{"kind": "move", "to_project": target}] * 3])
        answer = self.api.post("/corrections", json={**scope, **change, "start": first, "end": last})
        assert answer.status_code < 500
        if answer.is_success:
            self.corrections.append(answer.json()["id"])

    def undo(self):
        if self.corrections:
            self.api.delete(f"/corrections/{self.corrections.pop()}")

    def purge(self):
        # A purge also keeps out all that comes before it, so it takes a session of its own.
        assert self.api.post(f"/sessions/s{self.random.randrange(2)}/purge").status_code in (200, 404)

    def sweep(self):
        cutoff = WINDOWS[0] + self.random.randrange(150)
        service = self.api.service
        # With this gap, what is kept of the last swept day begins at the cutoff.
        gap = (-cutoff % 1440 - 18) % 1440
        settings = replace(service.settings, retention_days=1, gap_minutes=gap)
        self.on_server(sweep(LocalBackend(service.store, settings, lambda: cutoff * 60_000 + 2 * DAY)))

    def step(self):
        changes = [self.sync_late, self.post, self.correct, self.undo, self.purge, self.sweep]
        self.random.choices(changes, [8, 3, 4, 1, 1, 2])[0]()

    def on_server(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.api.loop).result()

    def rows(self, table):
        return self.on_server(self.api.service.store.read(lambda each: each.execute(select(table)).all()))

    def report(self, path, **query):
        if path == "/sessions/history":
            query["size"] = 500
        return self.api.get(path, params=query).raise_for_status().json()


@pytest.mark.slow
@on_both_databases
@pytest.mark.parametrize("seed", range(effort.cases(2)))
def test_through_syncs_posts_corrections_purges_and_sweeps(api, clock, seed, monkeypatch):
    monkeypatch.setattr("minutebook.backend.reports._STEP_SIZE", 1)
    history = History(api, clock, seed)
    for _ in range(8):
        for _ in range(6):
            history.step()
            hours = history.rows(tables.hours)
            derived = [
                (key, at, context) for key, hour, context, bits in hours for at in hour_minutes(hour, bits)
            ]
            assert sorted(derived) == sorted(map(tuple, history.rows(tables.activity)))
            assert all(row.minutes for row in hours)

        everyone = history.report("/sessions/history")["entries"]
        for name, values in {"person": PEOPLE, "project": PROJECTS}.items():
            for value in values:
                narrowed = history.report("/sessions/history", **{name: value})["entries"]
                assert narrowed == [each for each in everyone if each[name] == value]

        for query in ({"days": 30}, {"person": "bob", "tz": "Asia/Kathmandu"}, {"agent": "codex"}):
            heat = history.report("/reports/heatmap", **query)["days"]
            days = [
                each for each in history.report("/reports/days", **query)["days"] if each["active_minutes"]
            ]
            names = "work_date", "active_minutes", "peak_concurrency", "swept"
            assert heat == [{name: each[name] for name in names if name in each} for each in days]
    assert everyone
