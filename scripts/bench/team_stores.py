"""Stores of a team's half year, filled by deliveries as collectors send them."""

import asyncio
import random
import shutil
import time
from pathlib import Path

from minutebook.common.clock import DAY, MINUTE, system_clock
from minutebook.config.settings import Settings
from minutebook.ledger.ledger import Ledger
from minutebook.messages import Delivery, SessionReport, WorkInContext
from minutebook.store.db.database import open_store

SIZES = (1, 5, 50, 100)
_DAYS = 180


def store_of(folder: Path, people: int) -> Path:
    """Each store begins as a copy of the next smaller one. Its dates follow today's, so it lasts a day."""
    path = folder / f"team-{people}-{time.strftime('%F', time.gmtime())}.db"
    if not path.exists():
        smaller = max((size for size in SIZES if size < people), default=0)
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        if smaller:
            shutil.copy(store_of(folder, smaller), partial)
        asyncio.run(_fill(partial, range(smaller, people)))
        partial.rename(path)
    return path


async def _fill(path: Path, people: range) -> None:
    async with open_store(str(path)) as store:
        ledger = Ledger(store, Settings(retention_days=0), system_clock)
        for number in people:
            await ledger.deliver(Delivery("laptop", f"p{number}", _sessions_of(number)))


def _sessions_of(number: int) -> list[SessionReport]:
    """Four sessions a day, of 120 active minutes each, on three projects."""
    dice = random.Random(number)
    today = system_clock() // DAY
    sessions = []
    for day in range(today - _DAYS, today):
        for slot in range(4):
            start = day * 1440 + 7 * 60 + slot * 150 + dice.randrange(60)
            minutes = sorted(dice.sample(range(start, start + 170), 120))
            project = f"client-{number}/service-{dice.randrange(3)}"
            root = f"/work/{project}"
            ticks = [(minute * MINUTE, minute * MINUTE, 1) for minute in minutes]
            work = WorkInContext(project, root, "main", False, ticks, is_repository=True, acts=minutes[::15])
            name = f"p{number}-{day}-{slot}"
            sessions.append(SessionReport(name, "claude", cwd=root, project=project, work=[work], file_key=1))
    return sessions
