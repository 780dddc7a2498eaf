"""Generated sessions for `serve --demo`. They come in the way a collector's do."""

import random
import uuid
from collections.abc import Iterator
from datetime import date, timedelta
from decimal import Decimal

from msgspec.structs import replace

from minutebook.backend.local import LocalBackend
from minutebook.common.clock import MINUTE, format_minute
from minutebook.common.values import TitleRank
from minutebook.config.settings import Settings
from minutebook.messages import (
    Delivery,
    EditorTime,
    Kind,
    ModelRequests,
    SessionReport,
    Signal,
    Sink,
    Title,
    WorkInContext,
)
from minutebook.models import ClientTerms, NewCorrection, Rate
from minutebook.timeline.period import choose_period

_DAYS = 63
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
_MODELS = {
    "claude": "claude-sonnet-4-5",
    "codex": "gpt-5",
    "gemini": "gemini-2.5-pro",
    "qwen": "deepseek-chat",
}
_CLIENTS = {
    "Acme": ClientTerms(
        projects=["acme/*"], basis="focus", round_to=15, currency="EUR", rates=[Rate(Decimal(120))]
    ),
    "Globex": ClientTerms(
        projects=["globex/*"], basis="blocks", round_to=6, currency="USD", rates=[Rate(Decimal(150))]
    ),
    "Initech": ClientTerms(
        projects=["initech/*"], round_to=15, currency="EUR", rates=[Rate(Decimal("95.5"))]
    ),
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
        backups=False,
        clients={},
        machine="demo",
        person="me",
        titles=True,
        editors=False,
        untrusted_workspaces=(),
        agents={},
    )


class Demo:
    def __init__(self, sink: Sink, backend: LocalBackend) -> None:
        self._backend = backend
        self._sink = sink
        self._clock = backend.clock
        self._random = random.Random(7)
        self._live: list[SessionReport] = []
        self._steps = 0

    async def fill(self) -> None:
        now = self._clock() // MINUTE
        period = choose_period(self._clock(), self._backend.settings.zone(), _DAYS)
        past: list[SessionReport] = []
        for day, (midnight, _) in zip(period.dates, period.days, strict=True):
            past += self._day(midnight, day.weekday())
        for report in past:
            work = report.work[0]
            work.ticks = [tick for tick in work.ticks if tick[0] < (now - 90) * MINUTE]
            work.acts = [minute for minute in work.acts if minute < now - 90]
            work.running = [minute for minute in work.running if minute < now - 90]
        for project, agent in zip(_TASKS, ("claude", "qwen", "codex", "gemini", "claude"), strict=True):
            minutes = self._random.randint(15, 80)
            self._live.append(replace(self._session(project, now - minutes, minutes), agent=agent))
        for report in (*past, *self._live):
            report.usage = [self._requests(report)]
        delivery = Delivery("demo", "me", [*past, *self._live], completes_sync=True)
        delivery.editor_time = [self._editing(report, now) for report in past[::2] if report.work[0].ticks]
        await self._sink.deliver(delivery)
        await self._add_fallback_span(now - 330, now - 280)
        await self._bill(period.last)
        await self.step()

    async def step(self) -> None:
        now = self._clock()
        delivery = Delivery("demo", "me", completes_sync=True)
        for report, script in zip(self._live, _SCRIPTS, strict=True):
            cycle = [kind for kind, steps in script.items() for _ in range(steps)]
            kind = cycle[self._steps % len(cycle)]
            delivery.signals.append(Signal(report.id, report.agent, kind, now, cwd=report.cwd))
            if kind == "busy":
                work = replace(report.work[0], ticks=[(now, now, 1)])
                delivery.sessions.append(replace(report, title=None, work=[work], usage=[]))
        self._steps += 1
        await self._sink.deliver(delivery)

    def _editing(self, report: SessionReport, now: int) -> EditorTime:
        """The person goes over what the agent did."""
        work = report.work[0]
        start = work.ticks[-1][0] // MINUTE + 3
        minutes = range(start, min(start + self._random.randint(15, 50), now), 4)
        return EditorTime(work.project, work.root, work.branch, [minute * MINUTE for minute in minutes])

    def _requests(self, report: SessionReport) -> ModelRequests:
        """A session's requests: one for each minute of work, with a prompt that grows."""
        dice = self._random
        requests = [
            (dice.getrandbits(62), at // MINUTE, 900, 20_000 + 1500 * step, 1500, 0, dice.randint(200, 2400))
            for step, (at, _, _) in enumerate(report.work[0].ticks)
        ]
        return ModelRequests(_MODELS[report.agent], requests)

    async def _bill(self, today: date) -> None:
        for name, terms in _CLIENTS.items():
            await self._backend.set_client(name, terms)
        zone = str(self._backend.settings.zone())
        month_end = today.replace(day=1) - timedelta(1)
        for day, note in (
            (month_end - timedelta(7), "Planning call"),
            (today - timedelta(1), "Release meeting"),
        ):
            call = NewCorrection(
                "add", project="acme/storefront", date=day, start="12:00", end="13:00", note=note, tz=zone
            )
            await self._backend.correct(call)
        await self._backend.close_statement("Acme", month_end.replace(day=1), month_end, strict=False)

    async def _add_fallback_span(self, start: int, end: int) -> None:
        session = await self._backend.start_session(
            "/demo/tiny-cron",
            agent="notebook",
            project="oss/tiny-cron",
            title="Sketch the scheduler",
            created_at=format_minute(start),
        )
        await self._backend.end_session(session.id, format_minute(end))

    def _day(self, midnight: int, weekday: int) -> Iterator[SessionReport]:
        dice = self._random
        sessions = dice.randint(5, 9) if weekday < 5 else dice.choice([0, 0, 1])
        for _ in range(sessions):
            (project,) = dice.choices(list(_TASKS), [4, 3, 3, 2, 1])
            hour = dice.choice([8.5, 9, 9.5, 10, 10.5, 13.5, 14, 14.5, 15.5, 16])
            start = midnight + int(hour * 60) + dice.randrange(30)
            yield self._session(project, start, dice.randint(25, 130))

    def _session(self, project: str, start: int, length: int) -> SessionReport:
        dice = self._random
        task = dice.choice(_TASKS[project])
        root = f"/demo/{project.partition('/')[2]}"
        branch = "-".join(word for word in task.lower().split() if word not in ("the", "an"))
        work = WorkInContext(project, root, branch, unattended=False, ticks=[])
        turn_start = start
        while turn_start < start + length:
            # Now and then the agent is left to itself for a long while.
            turn_length = dice.randint(30, 60) if dice.random() < 0.15 else dice.randint(3, 18)
            self._add_turn(work, turn_start, min(turn_start + turn_length, start + length))
            turn_start += turn_length + dice.choice([1, 2, 3, 5, 8, 16])
        return SessionReport(
            id=str(uuid.UUID(int=dice.getrandbits(128), version=4)),
            agent=dice.choice(_AGENTS),
            cwd=root,
            project=project,
            branch=branch,
            title=Title(task, TitleRank.GENERATED),
            work=[work],
            file_key=1,
        )

    def _add_turn(self, work: WorkInContext, start: int, end: int) -> None:
        build = range(0)
        if end - start > 11 and self._random.random() < 0.6:
            build = range(end - self._random.randint(5, 9), end - 1)
        work.acts.append(start)
        work.running += build
        work.ticks += [
            (minute * MINUTE, minute * MINUTE, 1) for minute in range(start, end) if minute not in build
        ]
