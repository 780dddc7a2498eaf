"""Store posted activity. Each event is held against its session's window, and every drop is counted."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from sqlalchemy import Connection

from minutebook.common.clock import DAY, MINUTE
from minutebook.messages import RequestFigures
from minutebook.store.db.tables import POSTED, Driver, Witness
from minutebook.store.ingest import minutes
from minutebook.store.ingest.minutes import AdmittedWork
from minutebook.store.ledger import requests
from minutebook.store.ledger.contexts import Context
from minutebook.store.ledger.requests import Model
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.store.sweep import retention, totals
from minutebook.store.sweep.retention import Retention
from minutebook.timeline.minute_sets import Span
from minutebook.timeline.work import group

# An open session's window ends this far ahead, to allow for a caller's clock.
_CLOCK_SKEW = 5 * MINUTE


@dataclass
class PostedEvents:
    """The instants of a post's events, by who caused them."""

    acts: list[int] = field(default_factory=list)
    by_machine: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)
    # Those of the events that have `usage`: each one's instant, model and figures.
    requests: list[tuple[int, Model, RequestFigures]] = field(default_factory=list)

    @cached_property
    def span(self) -> Span:
        """The minutes from the first event to the last. There must be one."""
        instants = self.acts + self.by_machine + self.unknown
        return min(instants) // MINUTE, max(instants) // MINUTE + 1

    def __len__(self) -> int:
        return len(self.acts) + len(self.by_machine) + len(self.unknown)


class Post(NamedTuple):
    session_id: str
    events: PostedEvents
    source: str
    unattended: bool
    now: int
    retention: Retention
    # Where retention begins for its session's person. The store fills it in.
    first_kept_minute: int = 0


@dataclass
class PostCounts:
    """What became of a post. The first two count minutes, and the others events."""

    recorded: int = 0
    already_stored: int = 0
    out_of_window: int = 0
    expired: int = 0
    # The instants between which its events had to lie.
    window: tuple[int, int] = (0, 0)


def record(connection: Connection, posts: list[Post]) -> list[PostCounts]:
    rows = Rows(connection, (post.session_id for post in posts))
    posts = [_with_first_kept(connection, post, rows[post.session_id].person) for post in posts]
    counts = [PostCounts() for _ in posts]
    admitted = [
        (work, count)
        for post, count in zip(posts, counts, strict=True)
        for work in _admit(post, rows[post.session_id], count)
    ]
    new_minutes = minutes.record(connection, rows, [work for work, _ in admitted])
    for (work, count), new in zip(admitted, new_minutes, strict=True):
        count.recorded += new
        count.already_stored += len(work.own) - new
    rows.save()
    requests.add(connection, [batch for post in posts for batch in _requests(post, rows[post.session_id])])
    _take_over_from_totals(connection, posts, rows)
    return counts


def _with_first_kept(connection: Connection, post: Post, person: str) -> Post:
    first_kept = post.retention.cutoff
    if post.events and post.events.span[0] < first_kept:
        first_kept = retention.first_kept(connection, person, post.retention)
    return post._replace(first_kept_minute=first_kept)


def _take_over_from_totals(connection: Connection, posts: list[Post], rows: Rows) -> None:
    # Only a wrong clock can have swept the last day, and the next sweep sees to that.
    old = (post for post in posts if post.events and post.events.span[0] < (post.now - DAY) // MINUTE)
    for person, own in group(old, lambda post: rows[post.session_id].person).items():
        span = min(post.events.span[0] for post in own), max(post.events.span[1] for post in own)
        totals.give_way(connection, person, span, min(post.first_kept_minute for post in own))


def _admit(post: Post, row: SessionRow, count: PostCounts) -> Iterator[AdmittedWork]:
    """The post's minutes, by what set them going."""
    context = Context(row.project, row.cwd, row.branch or "", post.source, Witness.POST)
    posted = partial(AdmittedWork, session=row, file_key=POSTED)
    acts = _in_window(post.events.acts, post, row, count)
    by_machine = _in_window(post.events.by_machine, post, row, count)
    unknown = _in_window(post.events.unknown, post, row, count)
    # A person's act is attended, in any post.
    attended = acts if post.unattended else acts | by_machine
    if attended:
        yield posted(context=context, driver=Driver.PERSON, own=attended, worked=attended, acts=acts)
    if post.unattended and (rest := (by_machine | unknown) - acts):
        yield posted(context=context._replace(unattended=True), driver=Driver.SCHEDULE, own=rest, worked=rest)
    if unknown and not post.unattended:
        yield posted(context=context, driver=Driver.UNSAID, own=unknown - attended, worked=unknown)


def _requests(post: Post, row: SessionRow) -> Iterator[requests.RequestBatch]:
    """Those of the events that are stored."""
    start, end = _window(post, row)
    by_model = defaultdict(list)
    for instant, model, figures in post.events.requests:
        if max(start, post.first_kept_minute * MINUTE) <= instant <= end:
            by_model[model].append(figures)
    for model, own in by_model.items():
        yield requests.RequestBatch(row, Witness.POST, model, own)


def _window(post: Post, row: SessionRow) -> tuple[int, int]:
    return row.created_at, post.now + _CLOCK_SKEW if row.ended_at is None else row.ended_at


def _in_window(instants: list[int], post: Post, row: SessionRow, count: PostCounts) -> set[int]:
    start, end = count.window = _window(post, row)
    inside = [instant for instant in instants if start <= instant <= end]
    first_kept = post.first_kept_minute * MINUTE
    kept = [instant // MINUTE for instant in inside if instant >= first_kept]
    count.out_of_window += len(instants) - len(inside)
    count.expired += len(inside) - len(kept)
    if inside:
        row.worked(max(inside))
    return set(kept)
