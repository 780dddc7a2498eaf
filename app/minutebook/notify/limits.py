"""Tell the user when a subscription's window that was used up has reset."""

from collections.abc import Awaitable, Callable

from minutebook.agents import label_of
from minutebook.common.clock import DAY, Clock, parse_instant
from minutebook.common.text import rough_duration
from minutebook.models import Limit
from minutebook.notify.notifier import Notifier

LIMIT_LOOK_SECONDS = 20


class LimitWatcher:
    """A window is no longer listed once it has reset, so this remembers those that were used up."""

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
