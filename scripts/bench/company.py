"""How many people one server carries, when each has an agent at work all the time."""

import asyncio
import random
import resource
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from statistics import quantiles
from urllib.parse import urlsplit

import msgspec
import psutil

from minutebook.common.clock import MINUTE, system_clock
from minutebook.messages import (
    FORMAT,
    Checkpoint,
    Coverage,
    Delivery,
    KnownSession,
    ModelRequests,
    SessionReport,
    Signal,
    WorkInContext,
)
from scripts.bench.team_stores import store_of
from scripts.bench.tools import LIVE_STATE, Connection, Folder
from scripts.harness import Server

_SIZES = (100, 200, 300, 500, 750, 1000)
_ADMIN = "benchmark"
_WARM_UP_SECONDS = 16
_SECONDS = 24
# As in `make_corpus.py`, an agent writes a record this often, and every second one is a tool's result.
_RECORD_SECONDS = 8
_SESSION_SECONDS = 1800
# A size is carried if nothing fails, and 99 in 100 of each kind of request are answered this soon.
_SLOWEST_SECONDS = 1


def up_to_1000(folder: Folder) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for people in _SIZES:
        with folder.serving(store_of(folder.path, 50), MINUTEBOOK_TOKEN=_ADMIN) as server:
            admin = Connection(server.url, _ADMIN)
            tokens = [admin.json("/tokens", {"person": f"p{number}"})["token"] for number in range(people)]
            if not asyncio.run(_Office(server).is_carried(tokens)):
                return


class _Office:
    def __init__(self, server: Server) -> None:
        self.server = server
        self.dice = random.Random(1)
        self.waits: defaultdict[str, list[float]] = defaultdict(list)
        self.failures = 0
        self._ends_at = time.perf_counter() + _WARM_UP_SECONDS + _SECONDS

    async def is_carried(self, tokens: list[str]) -> bool:
        people = [_Person(self, f"p{number}", token) for number, token in enumerate(tokens)]
        jobs = [job for person in people for job in person.collector()]
        jobs += [job for person in people[::10] for job in person.dashboard()]
        running = asyncio.gather(*jobs)
        await asyncio.sleep(_WARM_UP_SECONDS)
        self.waits.clear()
        process = psutil.Process(self.server.process.pid)
        process.cpu_percent()
        await asyncio.sleep(_SECONDS)
        load = process.cpu_percent()
        await running
        slowest = {
            kind: quantiles(waits, n=100, method="inclusive")[98] for kind, waits in self.waits.items()
        }
        rate = sum(map(len, self.waits.values())) / _SECONDS
        print(
            f"{len(tokens)} people: {rate:.0f} jobs a second, {load:.0f}% of a core, {self.failures} failed"
        )
        print(
            "  p99 in ms:", ", ".join(f"{kind} {wait * 1000:,.0f}" for kind, wait in sorted(slowest.items()))
        )
        return not self.failures and max(slowest.values()) < _SLOWEST_SECONDS

    async def every(self, seconds: float, kind: str, job: Callable[[], Awaitable[object]]) -> None:
        """Each wait counts from when its job was due. Those that a slow one has made late are skipped."""
        due = time.perf_counter() + self.dice.uniform(0, seconds)
        while due < self._ends_at:
            await asyncio.sleep(due - time.perf_counter())
            await job()
            self.waits[kind].append(time.perf_counter() - due)
            due = max(due + seconds, time.perf_counter())


class _Person:
    def __init__(self, office: _Office, name: str, token: str) -> None:
        self._office = office
        self._name = name
        self._token = token
        self._root = f"/work/{name}/api"
        self._offset = office.dice.uniform(0, _SESSION_SECONDS)
        self._signals: list[Signal] = []
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []
        self._version = None

    def collector(self) -> list[Awaitable[None]]:
        every = self._office.every
        return [
            every(_RECORD_SECONDS, "delivery", self._deliver),
            every(2 * _RECORD_SECONDS, "hook", self._hook),
            every(10, "live report", self._report),
        ]

    def dashboard(self) -> list[Awaitable[None]]:
        return [self._office.every(2, "poll", self._poll), self._office.every(30, "figures", self._refresh)]

    @property
    def _session(self) -> str:
        return f"{self._name}-live-{int((time.time() + self._offset) // _SESSION_SECONDS)}"

    async def _deliver(self) -> None:
        now, root = system_clock(), self._root
        work = WorkInContext("acme/api", root, "main", False, [(now, now, 1)], is_repository=True)
        usage = ModelRequests("claude-sonnet-4-5", [(now, now // MINUTE, 12, 40_000, 0, 0, 300)])
        report = SessionReport(self._session, "codex", cwd=root, work=[work], file_key=1, usage=[usage])
        state = msgspec.json.encode({"cwd": root * 20}).decode()
        checkpoint = Checkpoint(f"{root}/{report.id}", now, now, now, "", state, 3, report.id, now // MINUTE)
        delivery = Delivery("laptop", "me", [report], [checkpoint], completes_sync=True, homes=["/home/me"])
        delivery.coverage = Coverage()
        await self._send(f"/sync?format={FORMAT}", delivery)

    async def _hook(self) -> None:
        """The hook posts its event on a new connection. The collector then finds it in the trail."""
        event = {
            "session_id": self._session,
            "hook_event_name": "PostToolUse",
            "cwd": self._root,
            "turn_id": "t",
        }
        await self._send("/hooks/codex", event, keeps_alive=False)
        signal = Signal(self._session, "codex", "tool", system_clock(), "t", cwd=self._root)
        self._signals = [
            *(known for known in self._signals[-7:] if known.session_id == self._session),
            signal,
        ]
        await self._report()

    async def _report(self) -> None:
        if self._signals:
            await self._send(
                f"/sync?format={FORMAT}",
                Delivery("laptop", "me", known_sessions=[KnownSession(self._signals, True)]),
            )

    async def _poll(self) -> None:
        """Now loads its sessions again whenever the catalog has a new version, whoever caused that."""
        version = msgspec.json.decode(await self._send(LIVE_STATE)).get("catalogVersion")
        if version != self._version:
            self._version = version
            for path in (LIVE_STATE, "/workspaces/-/sessions?live=true&size=100", LIVE_STATE):
                await self._send(path)

    async def _refresh(self) -> None:
        for path in ("/health", "/dashboard/setup", "/reports/days?days=1"):
            await self._send(path)

    async def _send(self, path: str, body: object = None, keeps_alive: bool = True) -> bytes:
        """By hand, since an HTTP library would take more of the machine than the server does."""
        while self._idle and self._idle[-1][0].at_eof():
            self._idle.pop()[1].close()
        address = urlsplit(self._office.server.url)
        has_one = keeps_alive and self._idle
        reader, writer = (
            self._idle.pop() if has_one else await asyncio.open_connection(address.hostname, address.port)
        )
        content = b"" if body is None else msgspec.json.encode(body)
        head = f"{'POST' if content else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\n"
        head += f"Content-Length: {len(content)}\r\nAuthorization: Bearer {self._token}\r\n\r\n"
        writer.write(head.encode() + content)
        try:
            answer = await reader.readuntil(b"\r\n\r\n")
            text = await reader.readexactly(int(answer.partition(b"content-length: ")[2].split()[0]))
        except (asyncio.IncompleteReadError, ConnectionError):
            answer, text = b"", b"{}"
        self._office.failures += not answer.startswith(b"HTTP/1.1 20")
        if keeps_alive:
            self._idle.append((reader, writer))
        else:
            writer.close()
        return text
