"""What the sweep leaves of ten people's three years, and what the day's backup costs the requests."""

import random
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import msgspec

from minutebook.common.clock import DAY, MINUTE, MINUTES_A_DAY, system_clock
from minutebook.messages import FORMAT, Delivery, EditorTime, ModelRequests, SessionReport, WorkInContext
from scripts.bench.stress import measure
from scripts.bench.tools import Connection, Folder, latency, timed
from scripts.harness import MINUTEBOOK, Sandbox

_PEOPLE = 10
_DAYS = 3 * 365
_KEPT_DAYS = 180
_MODELS = ("claude-sonnet-4-5", "claude-haiku-4-5")
_YEAR_OF_TOTALS = "/reports/days?days=545"


def of_ten_people(_: Folder) -> None:
    with Sandbox() as box, Sandbox() as recent:
        _fill(box, _DAYS)
        _fill(recent, _KEPT_DAYS)
        _during_backups(box)

        before = box.run(MINUTEBOOK, "report", "--no-sync", "--days", str(_DAYS + 1)).splitlines()[-4:-2]
        print(f"The first sweep: {timed(box.run, MINUTEBOOK, 'sweep'):.0f} s")
        after = box.run(MINUTEBOOK, "report", "--no-sync", "--days", str(_DAYS + 1)).splitlines()[-4:-2]
        assert before == after, "the sweep changed the totals"
        with box.serve("--no-sync") as server:
            print(f"Everyone's 545 days: {latency(server.url, _YEAR_OF_TOTALS, 3):.2f} s")

        growth = _size_without_sessions(box.database) - _size_without_sessions(recent.database)
    print(f"Past retention, sessions aside: {growth / 1e6 / ((_DAYS - _KEPT_DAYS) / 365):.2f} MB a year")


def _fill(box: Sandbox, days: int) -> None:
    today = system_clock() // DAY
    with box.serve("--no-sync", "--retention-days", "0") as server:
        connection = Connection(server.url)
        for day in range(today - days, today):
            # Day 2 of the epoch was a Saturday.
            for person in range(_PEOPLE if day % 7 not in (2, 3) else 0):
                connection.send(f"/sync?format={FORMAT}", msgspec.to_builtins(_working_day(person, day)))


def _working_day(person: int, day: int) -> Delivery:
    """Ten sessions on four projects, with saves beside every third. The tickets change every week."""
    dice = random.Random(f"{person} {day}")
    delivery = Delivery("laptop", f"person-{person}")
    for slot in range(10):
        start = day * MINUTES_A_DAY + 8 * 60 + slot * 55 + dice.randrange(30)
        minutes = sorted(dice.sample(range(start, start + 90), 45))
        project = f"client-{dice.randrange(4)}/service-{person}"
        root, branch = f"/work/{project}", f"feature/WORK-{day // 7}{person}{dice.randrange(2)}-short-title"
        ticks = [(minute * MINUTE, minute * MINUTE, 1) for minute in minutes]
        work = WorkInContext(project, root, branch, False, ticks, is_repository=True, acts=minutes[::8])
        session = SessionReport(f"s{person}-{day}-{slot}", "claude", cwd=root, work=[work], file_key=1)
        for model in _MODELS:
            tokens = dice.randrange(99), dice.randrange(90_000), dice.randrange(9000), 0, dice.randrange(900)
            session.usage.append(
                ModelRequests(model, [(dice.getrandbits(60), at, *tokens) for at in minutes[::3]])
            )
        delivery.sessions.append(session)
        if slot % 3 == 0:
            saves = [minute * MINUTE for minute in range(start + 60, start + 120, 6)]
            delivery.editor_time.append(EditorTime(project, root, branch, saves))
    return delivery


def _during_backups(box: Sandbox) -> None:
    """A server that finds no backup of today makes one within ten seconds."""
    backups = Path(f"{box.database}-backups")
    print(f"Before the sweep, the store has {box.database.stat().st_size / 1e6:.0f} MB")

    def five_backups() -> None:
        for _ in range(5):
            shutil.rmtree(backups)
            while not list(backups.glob("*.db")):
                time.sleep(0.1)

    with box.serve("--no-sync", "--retention-days", "0") as server:
        while not list(backups.glob("*.db")):
            time.sleep(0.1)
        measure(server.url, {"five backups": five_backups})
        Connection(server.url).send("/sessions/posted/purge", method="POST")


def _size_without_sessions(store: Path) -> int:
    with closing(sqlite3.connect(store, isolation_level=None)) as connection:
        connection.executescript("PRAGMA foreign_keys=ON; DELETE FROM sessions; VACUUM")
    return store.stat().st_size
