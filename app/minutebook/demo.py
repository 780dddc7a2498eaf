"""Generated sessions for `serve --demo`. They come in the way a collector's do."""

import random
import uuid
from collections.abc import Iterator
from decimal import Decimal

from msgspec.structs import replace

from minutebook.clock import MINUTE, Clock, format_instant
from minutebook.delivery import Delivery, SessionReport, Stretch, Title
from minutebook.models import NewSession
from minutebook.settings import ClientSettings, Settings
from minutebook.signals import Kind, Signal
from minutebook.store import sessions
from minutebook.store.database import Store
from minutebook.sync.syncer import Sink
from minutebook.timeline.period import choose_period
from minutebook.values import TitleRank

_DAYS = 49
_TASKS = {
    "acme/storefront": [
        "Fix the checkout race",
        "Lazy-load product images",
        "Add gift cards",
        "Port the cart tests",
    ],
    "acme/payments-api": ["Retry failed webhooks", "Rotate the signing keys", "Add partial refunds"],
    "globex/data-pipeline": ["Backfill last quarter", "Speed up the nightly import", "Deduplicate events"],
    "initech/mobile-app": ["Add an offline mode", "Fix the crash on rotation", "Redo the sign-in screen"],
    "oss/tiny-cron": ["Triage open issues", "Prepare the next release"],
}
_AGENTS = ["claude"] * 4 + ["codex"] * 3 + ["gemini", "qwen"]
_CLIENTS = {
    "Acme": ClientSettings(("acme/*",), "blocks", 15, Decimal(120), "EUR"),
    "Globex": ClientSettings(("globex/*",), "active", 6, Decimal(150), "USD"),
    "Initech": ClientSettings(("initech/*",), "blocks", 15, Decimal(95), "EUR"),
}
# What each live session does over and over, and for how many steps.
_SCRIPTS: list[dict[Kind, int]] = [
    {"permission": 12, "busy": 4, "idle": 1},
    {"question": 20, "busy": 3, "idle": 1},
    {"busy": 9, "idle": 2},
    {"busy": 14, "idle": 1},
    {"idle": 15, "busy": 2},
]


def demo_settings(settings: Settings, database: str) -> Settings:
    return replace(
        settings,
        database=database,
        clients=_CLIENTS,
        machine="demo",
        person="me",
        titles=True,
        untrusted_workspaces=(),
    )


class Demo:
    def __init__(self, sink: Sink, store: Store, settings: Settings, clock: Clock) -> None:
        self._sink = sink
        self._store = store
        self._settings = settings
        self._clock = clock
        self._random = random.Random(7)
        self._live: list[SessionReport] = []
        self._steps = 0

    async def fill(self) -> None:
        now = self._clock() // MINUTE
        period = choose_period(self._clock(), self._settings.zone(), _DAYS)
        past = [
            each
            for day, (midnight, _) in zip(period.dates, period.days, strict=True)
            for each in self._day(midnight, day.weekday())
        ]
        for report in past:
            report.work[0].ticks = [tick for tick in report.work[0].ticks if tick[0] < (now - 90) * MINUTE]
        for project, agent in zip(_TASKS, ("claude", "qwen", "codex", "gemini", "claude"), strict=True):
            minutes = self._random.randint(15, 80)
            self._live.append(replace(self._session(project, now - minutes, minutes), agent=agent))
        await self._sink.deliver(Delivery("demo", "me", [*past, *self._live], completes_sync=True))
        # A session with only a start and an end, which shows as a fallback span.
        began = (now - 330) * MINUTE
        call = NewSession(
            "/demo/tiny-cron",
            agent="notebook",
            project="oss/tiny-cron",
            title="Sketch the scheduler",
            created_at=format_instant(began),
        )
        session, _ = await self._store.write(sessions.start, call, self._settings, self._clock())
        await self._store.write(sessions.end_stored, {session.id: began + 50 * MINUTE})
        await self.step()

    async def step(self) -> None:
        now, delivery = self._clock(), Delivery("demo", "me")
        for report, script in zip(self._live, _SCRIPTS, strict=True):
            cycle = [kind for kind, steps in script.items() for _ in range(steps)]
            kind = cycle[self._steps % len(cycle)]
            delivery.signals.append(Signal(report.id, report.agent, kind, now, cwd=report.cwd))
            if kind == "busy":
                delivery.sessions.append(
                    replace(report, title=None, work=[replace(report.work[0], ticks=[(now, now, 1)])])
                )
        self._steps += 1
        await self._sink.deliver(delivery)

    def _day(self, midnight: int, weekday: int) -> Iterator[SessionReport]:
        for _ in range(self._random.randint(5, 9) if weekday < 5 else self._random.choice([0, 0, 1])):
            (project,) = self._random.choices(list(_TASKS), [4, 3, 3, 2, 1])
            hour = self._random.choice([8.5, 9, 9.5, 10, 10.5, 13.5, 14, 14.5, 15.5, 16])
            yield self._session(
                project, midnight + int(hour * 60) + self._random.randrange(30), self._random.randint(25, 130)
            )

    def _session(self, project: str, start: int, length: int) -> SessionReport:
        pick, minutes, at = self._random, list[int](), start
        while at < start + length:
            minutes += range(at, min(at := at + pick.randint(3, 18), start + length))
            at += pick.choice([1, 2, 3, 5, 8, 16])
        task, root = pick.choice(_TASKS[project]), f"/demo/{project.partition('/')[2]}"
        branch = "-".join(word for word in task.lower().split() if word not in ("the", "an"))
        work = Stretch(project, root, branch, False, [(each * MINUTE, each * MINUTE, 1) for each in minutes])
        session_id, title = (
            str(uuid.UUID(int=pick.getrandbits(128), version=4)),
            Title(task, TitleRank.GENERATED),
        )
        return SessionReport(
            session_id, pick.choice(_AGENTS), False, root, project, branch, title, work=[work]
        )
