"""Take a post: read its events, store their minutes, and say what in them wasn't understood."""

from collections import Counter
from typing import Any

import msgspec

from minutebook.agents.base.tally import PARTIAL, request_key
from minutebook.backend.local import LocalBackend
from minutebook.calls.ledger import ActivityPost
from minutebook.common.clock import MINUTE, format_instant, parse_instant
from minutebook.common.text import counted
from minutebook.errors import TooLarge
from minutebook.models import MAX_EVENTS, ActivityEvent, ActivityResult, EventError, EventUsage
from minutebook.store.ingest import posts
from minutebook.store.ingest.posts import PostCounts, PostedEvents
from minutebook.store.ledger.requests import Model
from minutebook.store.sweep.retention import Retention

_MAX_ERRORS = 5
_MAX_NOTICES = 20
_FIELDS = frozenset(ActivityEvent.__struct_fields__)


class EventReader:
    """`events` has the good ones, and `errors` what is wrong with the first few bad ones."""

    def __init__(self, session_id: str, given: list[Any]) -> None:
        if len(given) > MAX_EVENTS:
            raise TooLarge(f"A post has at most {MAX_EVENTS:,} events; this one has {len(given):,}.")
        self._session_id = session_id
        # For each remark, the number of events that it is about.
        self._remarks = Counter[str]()
        self.events = PostedEvents()
        self.errors: list[EventError] = []
        for index, event in enumerate(given):
            try:
                self._take(event if isinstance(event, dict) else {})
            except ValueError as error:
                if len(self.errors) < _MAX_ERRORS:
                    self.errors.append(EventError(index, str(error)))

    def _take(self, event: dict[str, Any]) -> None:
        text = event.get("ts")
        if not isinstance(text, str):
            raise ValueError("`ts` is missing, or is not a string.")
        try:
            instant = parse_instant(text)
        except ValueError as error:
            raise ValueError(f"`ts` {error}.") from None
        actor = event.get("by")
        if actor == "person":
            self.events.acts.append(instant)
        elif actor == "machine":
            self.events.by_machine.append(instant)
        else:
            self.events.unknown.append(instant)
            if actor is not None:
                self._remarks[
                    f"`by` {actor!r:.60} is neither 'person' nor 'machine', and counts as the agent's work"
                ] += 1
        if len(event) > (1 if actor is None else 2):
            self._take_other_fields(event, instant)

    def _take_other_fields(self, event: dict[str, Any], instant: int) -> None:
        for name in sorted(event.keys() - _FIELDS):
            hint = ". Token counts go in `usage`" if "token" in name.lower() else ""
            self._remarks[f"The field {name!r:.60} is unknown, and was ignored{hint}"] += 1
        if event.get("usage") is not None:
            self._take_usage(event["usage"], instant)

    def _take_usage(self, given: Any, instant: int) -> None:
        try:
            used = msgspec.convert(given, EventUsage)
        except (msgspec.ValidationError, UnicodeError) as error:
            self._remarks[f"`usage` can't be read, so only the minute counts: {error!s:.200}"] += 1
            return
        unknown = sorted(given.keys() - EventUsage.__struct_fields__)
        for name in unknown:
            self._remarks[f"The field {name!r:.60} of `usage` is unknown, and was ignored"] += 1
        key = request_key(f"posted {self._session_id} {used.id}")
        cached = used.cache_read_tokens or 0, used.cache_write_tokens or 0
        figures = key, instant // MINUTE, used.input_tokens or 0, *cached, 0, used.output_tokens or 0
        # A count under another name is missing from the cost, unless it is only the sum of the others.
        is_partial = any("token" in name.lower() and "total" not in name.lower() for name in unknown)
        self.events.requests.append((instant, Model(used.model, PARTIAL if is_partial else ""), figures))

    def notices(self, counts: PostCounts) -> list[str]:
        remarks = self._remarks.most_common(_MAX_NOTICES)
        found = [f"{remark} ({counted(events, 'event')})." for remark, events in remarks]
        if more := len(self._remarks) - len(remarks):
            found.append(f"There are {more:,} more such notices.")
        if counts.out_of_window:
            start, end = map(format_instant, counts.window)
            found.append(
                f"Left out {counted(counts.out_of_window, 'event')} outside the session's window, "
                f"{start} to {end}. To store earlier ones, send `POST /sessions` again with this `id` and an "
                "earlier `created_at`. That also reopens an ended session. Then post them again."
            )
        return found


async def post_events(backend: LocalBackend, asked: ActivityPost) -> ActivityResult:
    activity, now = asked.activity, backend.clock()
    reader = EventReader(asked.session_id, activity.events)
    kept = Retention.of(backend.settings, now)
    post = posts.Post(asked.session_id, reader.events, activity.source, activity.unattended, now, kept)
    counts = await backend.store.write_among(posts.record, post)
    return ActivityResult(
        recorded=counts.recorded,
        skipped=counts.already_stored,
        skipped_invalid=len(activity.events) - len(reader.events),
        skipped_out_of_window=counts.out_of_window,
        skipped_expired=counts.expired,
        errors=reader.errors,
        notices=reader.notices(counts),
    )
