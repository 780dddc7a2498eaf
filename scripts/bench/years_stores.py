"""Stores of one freelancer's months and years, filled through the routes.

A store is made of terms of 110 days. Each has 1,100 sessions, 20 clients of its own, 200 corrections and
three or four statements. The latest term is the same in every store.
"""

import random
import shutil
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec

from minutebook.common.clock import DAY, MINUTE, MINUTES_A_DAY, format_minute, system_clock
from minutebook.common.values import TitleRank
from minutebook.messages import (
    FORMAT,
    Delivery,
    EditorTime,
    ModelRequests,
    SessionReport,
    Title,
    WorkInContext,
)
from scripts.bench.tools import Connection
from scripts.harness import MINUTEBOOK, Sandbox

FLAGS = ("--no-sync", "--retention-days", "0")
TERM_DAYS = 110
_CLIENTS = 20
_BASES = ("focus", "focus", "attended", "blocks", "active")
# Every term has work on it, so ignoring it touches every year.
OWN_PROJECT = "own/tools"


def store_of(folder: Path, terms: int, seed: int = 0) -> Path:
    """Its dates follow today's, so it lasts a day."""
    path = folder / f"years-{terms}-{seed}-{time.strftime('%F', time.gmtime())}.db"
    if not path.exists():
        with Sandbox() as box:
            with box.serve(*FLAGS) as server:
                for term in reversed(range(terms)):
                    _Term(Connection(server.url), term, seed).fill()
            box.run(MINUTEBOOK, "backup", "copy.db")
            shutil.move(box.home / "copy.db", path)
    return path


def client_name(term: int, number: int) -> str:
    return f"Client {term}-{number}"


def days_ago(days: int) -> date:
    return datetime.now(UTC).date() - timedelta(days)


class _Term:
    def __init__(self, server: Connection, number: int, seed: int) -> None:
        self._server = server
        self._number = number
        self._dice = random.Random(seed * 1000 + number)
        self._last_day = system_clock() // DAY - 1 - number * TERM_DAYS
        self._days = range(self._last_day - TERM_DAYS + 1, self._last_day + 1)
        self._sessions: list[SessionReport] = []

    def fill(self) -> None:
        for number in range(_CLIENTS):
            self._add_client(number)
        for day in self._days:
            self._server.send(f"/sync?format={FORMAT}", msgspec.to_builtins(self._delivery(day)))
        for correction in self._corrections():
            self._server.send("/corrections", correction)
        # The last 30 days stay open.
        for number in range(3 + self._number % 2):
            last = days_ago(self._number * TERM_DAYS + 31 + number // 2 * 30)
            period = {"from": str(last - timedelta(29)), "to": str(last)}
            self._server.send(
                "/statements", {"client": client_name(self._number, number), "strict": False, **period}
            )

    def _add_client(self, number: int) -> None:
        terms = {
            "projects": [f"c{self._number}-{number}/*", f"~/clients/c{self._number}-{number}/*"],
            "basis": _BASES[number % len(_BASES)],
            "round_to": 15,
            "currency": "EUR",
            "rates": [{"rate": "95"}],
            "ticket_keys": [f"T{self._number}X{number}"],
            "budget_hours": 40 if number < 2 else None,
        }
        self._server.send(f"/clients/{client_name(self._number, number).replace(' ', '%20')}", terms, "PUT")

    def _project_and_branch(self) -> tuple[str, str]:
        client = self._dice.randrange(_CLIENTS + 1)
        if client == _CLIENTS:
            return OWN_PROJECT, "main"
        project = f"c{self._number}-{client}/service-{self._dice.randrange(3)}"
        return project, f"feature/T{self._number}X{client}-{self._dice.randrange(12)}-work"

    def _delivery(self, day: int) -> Delivery:
        """Ten sessions that overlap, and saves beside every third."""
        delivery = Delivery("laptop", "me", homes=["/home/me"])
        for slot in range(10):
            start = day * MINUTES_A_DAY + 8 * 60 + slot * 55 + self._dice.randrange(30)
            minutes = sorted(self._dice.sample(range(start, start + 90), 45))
            project, branch = self._project_and_branch()
            root = f"/home/me/work/{project}"
            ticks = [(minute * MINUTE, minute * MINUTE, 1) for minute in minutes]
            work = WorkInContext(project, root, branch, False, ticks, is_repository=True, acts=minutes[::8])
            requests = [(self._dice.getrandbits(60), at, 12, 40_000, 0, 0, 300) for at in minutes]
            session = SessionReport(
                f"s{day}-{slot}", "claude", cwd=root, project=project, work=[work], file_key=1
            )
            session.title = Title(f"Task {day % 100}.{slot}", TitleRank.GENERATED)
            session.usage = [ModelRequests("claude-sonnet-4-5", requests)]
            delivery.sessions.append(session)
            if slot % 3 == 0:
                saves = [minute * MINUTE for minute in range(start + 60, start + 120, 6)]
                delivery.editor_time.append(EditorTime(project, root, branch, saves))
        self._sessions += delivery.sessions
        return delivery

    def _corrections(self) -> Iterator[dict[str, Any]]:
        """Added calls, notes, and moves and ignores of sessions and of a project's hour."""
        for day in self._dice.sample(self._days, 80):
            start = day * MINUTES_A_DAY + 12 * 60
            project, _ = self._project_and_branch()
            yield {"kind": "add", "project": project, "note": "Call", **_between(start, start + 45)}
        for number, session in enumerate(self._dice.sample(self._sessions, 120)):
            start = session.work[0].acts[1]
            other = f"c{self._number}-{number % _CLIENTS}/extra"
            day = format_minute(start)[:10]
            yield [
                {"kind": "move", "session_id": session.id, "to": other},
                {"kind": "ignore", "session_id": session.id, **_between(start, start + 20)},
                {"kind": "move", "project": session.project, "to": other, **_between(start, start + 60)},
                {"kind": "ignore", "project": session.project, **_between(start, start + 60)},
                {
                    "kind": "note",
                    "client": client_name(self._number, number % _CLIENTS),
                    "date": day,
                    "note": "Review",
                },
            ][number % 5]


def _between(start: int, end: int) -> dict[str, str]:
    return {"start": format_minute(start), "end": format_minute(end)}
