"""One live session's numbered events: a bounded replay buffer, and its subscribers."""

import uuid
from collections import deque
from collections.abc import Callable
from typing import Any

from minutebook.errors import Unavailable
from minutebook.protocol import Event

REPLAYED = 128
MAX_SUBSCRIBERS = 64

# Called synchronously. One that raises is dropped, so it can't hold up the others.
Subscriber = Callable[[Event], object]


class EventLog:
    def __init__(self) -> None:
        self.epoch = str(uuid.uuid4())
        self.last_id = 0
        self._recent: deque[Event] = deque(maxlen=REPLAYED)
        self._subscribers: list[Subscriber] = []

    @property
    def subscriber_count(self) -> int:
        return len(self._subscribers)

    def subscribe(self, subscriber: Subscriber) -> None:
        if len(self._subscribers) >= MAX_SUBSCRIBERS:
            raise Unavailable(
                f"This session already has {MAX_SUBSCRIBERS} subscribers.", "too_many_subscribers"
            )
        self._subscribers.append(subscriber)

    def unsubscribe(self, subscriber: Subscriber) -> None:
        if subscriber in self._subscribers:
            self._subscribers.remove(subscriber)

    def publish(self, kind: str, data: dict[str, Any], prompt_id: str | None = None) -> None:
        self.last_id += 1
        event = Event(id=self.last_id, v=1, type=kind, prompt_id=prompt_id, data=data)
        self._recent.append(event)
        for subscriber in tuple(self._subscribers):
            try:
                subscriber(event)
            except Exception:
                self.unsubscribe(subscriber)

    def replay(self, after: int, epoch: str | None = None) -> list[Event]:
        """The events that a returning subscriber missed, led by a notice if some can't be given."""
        earliest = self.last_id - len(self._recent) + 1
        reset = after > self.last_id or epoch not in (None, self.epoch)
        missed = [event for event in self._recent if reset or (event.id or 0) > after]
        notices = []
        if reset or after + 1 < earliest:
            reason = "epoch_reset" if reset else "ring_evicted"
            gap = {"reason": reason, "lastDeliveredId": after, "earliestAvailableId": earliest}
            notices.append(Event(v=1, type="state_resync_required", data=gap))
        done = {
            "lastReplayedEventId": self.last_id,
            "lastEventId": self.last_id,
            "replayedCount": len(missed),
        }
        return [*notices, *missed, Event(v=1, type="replay_complete", data=done)]
