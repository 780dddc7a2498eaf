"""Ask what is due, and hand what is new to each target's own thread."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from filelock import FileLock
from msgspec import Struct

from minutebook.agents import label_of
from minutebook.common.clock import DAY, Clock, parse_instant
from minutebook.common.ids import digest
from minutebook.common.text import duration, rough_duration
from minutebook.config import paths
from minutebook.config.settings import Settings
from minutebook.live.workspaces import Workspaces
from minutebook.models import Budget, Limit
from minutebook.notify import targets
from minutebook.protocol import Notification
from minutebook.sync.projects import root_of


class FailedMessage(Struct):
    at: int
    error: str


class SendingRecord(Struct):
    # When each session was last spoken of, by its id's digest. All that happened before that is old news.
    told_at: dict[str, int] = {}
    # By the digest of the target's address, until a message gets through.
    failures: dict[str, FailedMessage] = {}


def _file() -> Path:
    return paths.state_folder() / "notifications.json"


def read_record() -> SendingRecord:
    try:
        return msgspec.json.decode(_file().read_bytes(), type=SendingRecord)
    except (OSError, msgspec.DecodeError):
        return SendingRecord()


@contextmanager
def changing_record() -> Iterator[SendingRecord]:
    """What has been sent, and what has failed. It is a file, shared by this user's servers and collectors."""
    file = _file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        record = read_record()
        yield record
        partial = file.with_suffix(".new")
        partial.touch(mode=0o600)
        partial.write_bytes(msgspec.json.encode(record))
        partial.replace(file)


log = logging.getLogger(__name__)

_MAX_QUEUED = 20
# In seconds.
_RETRY_PAUSES = (10, 20, 30)
_REMEMBER_FOR = 30 * DAY


class Notifier:
    def __init__(
        self, due: Callable[[], Awaitable[list[Notification]]], settings: Settings, clock: Clock
    ) -> None:
        self._due = due
        self._keeps_titles = settings.titles
        self._workspaces = Workspaces(settings.untrusted_workspaces, root_of)
        self._clock = clock
        self._outboxes = [_Outbox(url, clock) for url in settings.notify]
        self._handled: list[Notification] = []

    async def step(self) -> None:
        due = [
            notification
            for notification in await self._due()
            if self._workspaces.trusts(notification.workspace_cwd)
        ]
        unseen = [notification for notification in due if notification not in self._handled]
        claimed = await asyncio.to_thread(_claim, unseen, self._clock()) if unseen else []
        self._handled = due
        for notification in claimed:
            title = notification.title if self._keeps_titles else None
            text = f"{notification.project}: {title}" if title else notification.project
            for outbox in self._outboxes:
                outbox.add(_Message(notification.headline, text, partial(self._is_due, notification)))

    async def tell_once(self, key: str, keep_until: int, headline: str, text: str) -> None:
        """Send news that is no session's, unless some has been sent under this key."""
        if await asyncio.to_thread(_claim_key, digest(key), keep_until):
            for outbox in self._outboxes:
                outbox.add(_Message(headline, text, lambda: True))

    def _is_due(self, sent: Notification) -> bool:
        return any(
            (notification.session_id, notification.at) == (sent.session_id, sent.at)
            for notification in self._handled
        )


def _claim(due: list[Notification], now: int) -> list[Notification]:
    """Take those that nobody has sent. They now count as sent, so a crash loses one and repeats none."""
    with changing_record() as sent:
        new = [
            notification
            for notification in due
            if parse_instant(notification.at) > sent.told_at.get(digest(notification.session_id), 0)
        ]
        for notification in new:
            sent.told_at[digest(notification.session_id)] = max(now, parse_instant(notification.at))
        sent.told_at = {key: at for key, at in sent.told_at.items() if at > now - _REMEMBER_FOR}
    return new


def _claim_key(key: str, keep_until: int) -> bool:
    with changing_record() as sent:
        is_new = key not in sent.told_at
        sent.told_at[key] = keep_until
    return is_new


def send_and_record(url: str, headline: str, text: str, clock: Clock) -> str | None:
    """Send a message, and record how that went. Gives the problem, if there is one."""
    problem = targets.send(url, headline, text)
    _record_outcome(url, problem, clock())
    return problem


def _record_outcome(url: str, problem: str | None, now: int) -> None:
    with suppress(OSError), changing_record() as sent:
        if problem:
            sent.failures[digest(url)] = FailedMessage(now, problem)
        else:
            sent.failures.pop(digest(url), None)


class _Message(NamedTuple):
    headline: str
    text: str
    is_still_due: Callable[[], bool]


class _Outbox:
    """One target's queue and thread, so that a slow one holds up neither the others nor the exit."""

    def __init__(self, url: str, clock: Clock) -> None:
        self._url = url
        self._clock = clock
        self._messages: queue.Queue[_Message] = queue.Queue(_MAX_QUEUED)
        threading.Thread(target=self._send_all, daemon=True).start()

    def add(self, message: _Message) -> None:
        try:
            self._messages.put_nowait(message)
        except queue.Full:
            problem = f"A message was dropped, since {_MAX_QUEUED} were still waiting to be sent."
            _record_outcome(self._url, problem, self._clock())
            self._warn(problem)

    def _send_all(self) -> None:
        while True:
            self._send(self._messages.get())

    def _send(self, message: _Message) -> None:
        pauses = iter(_RETRY_PAUSES)
        while problem := send_and_record(self._url, message.headline, message.text, self._clock):
            self._warn(problem)
            if (pause := next(pauses, None)) is None:
                return
            time.sleep(pause)
            if not message.is_still_due():
                return

    def _warn(self, problem: str) -> None:
        log.warning("A notification to %s failed. %s", targets.name_of(self._url), problem)


BUDGET_LOOK_SECONDS = 300
_PERCENTS = (100, 80)


async def tell_of_budgets(notifier: Notifier, budgets: Iterable[Budget], now: int) -> None:
    for budget in budgets:
        reached = (
            percent for percent in _PERCENTS if budget.billed_minutes * 100 >= budget.hours * 60 * percent
        )
        if percent := next(reached, None):
            used = f"{duration(budget.billed_minutes)} of {budget.hours:g} hours"
            text = f"{budget.client}: {used} in {budget.month}"
            key = f"budget {budget.client} {budget.month} {budget.hours} {percent}"
            await notifier.tell_once(key, now + 2 * DAY, f"A budget is {percent}% used", text)


LIMIT_LOOK_SECONDS = 20


class LimitWatcher:
    """Tells the user when a subscription's window that was used up has reset.

    A window is no longer listed once it has reset, so this remembers those that were used up.
    """

    def __init__(
        self, own_limits: Callable[[], Awaitable[list[Limit]]], notifier: Notifier, clock: Clock
    ) -> None:
        self._own_limits = own_limits
        self._notifier = notifier
        self._clock = clock
        self._used_up: dict[tuple[str, int], int] = {}

    async def step(self) -> None:
        now = self._clock()
        for (agent, window), resets_at in list(self._used_up.items()):
            if resets_at <= now:
                del self._used_up[agent, window]
                label = label_of(agent)
                text = f"The window of {rough_duration(window)} was used up, and has begun afresh."
                if any(other == agent and end > now for (other, _), end in self._used_up.items()):
                    text += " Another is still used up."
                key = f"limit {agent} {window} {resets_at}"
                await self._notifier.tell_once(key, now + DAY, f"A limit of {label} has reset", text)
        for limit in await self._own_limits():
            if limit.used_percent >= 100:
                self._used_up[limit.agent, limit.window_minutes] = parse_instant(limit.resets_at)
