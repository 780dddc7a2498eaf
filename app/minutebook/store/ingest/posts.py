"""Store posted activity. Each event is held against its session's window, and every drop is counted."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy import Connection

from minutebook.common.clock import MINUTE
from minutebook.store.db.tables import POSTED, Driver, Witness
from minutebook.store.ingest import marks, minutes
from minutebook.store.ledger.contexts import Context, context_ids
from minutebook.store.ledger.rows import Rows, SessionRow

# An open session's window ends this far ahead, to allow for a caller's clock.
_CLOCK_SKEW = 5 * MINUTE


@dataclass
class PostedEvents:
    """The instants of a post's events, by who caused them."""

    acts: list[int] = field(default_factory=list)
    by_machine: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.acts) + len(self.by_machine) + len(self.unknown)


class Post(NamedTuple):
    session_id: str
    events: PostedEvents
    source: str
    now: int
    first_kept_minute: int


@dataclass
class PostCounts:
    """The first two count minutes, and the others events."""

    recorded: int = 0
    already_stored: int = 0
    out_of_window: int = 0
    expired: int = 0


def record(connection: Connection, posts: list[Post]) -> list[PostCounts]:
    rows = Rows(connection, (post.session_id for post in posts))
    contexts = [_context(rows[post.session_id], post) for post in posts]
    ids = context_ids(connection, contexts)
    counts = [PostCounts() for _ in posts]
    batches = []
    markings = []
    for post, context, count in zip(posts, contexts, counts, strict=True):
        row = rows[post.session_id]
        acts = _admit(post.events.acts, post, row, count)
        known = acts | _admit(post.events.by_machine, post, row, count)
        unknown = _admit(post.events.unknown, post, row, count)
        batches.append(
            minutes.Batch(row.key, ids[context], Witness.POST, known | unknown, rows.stored_through(row))
        )
        markings.append(marks.Marking(row.key, POSTED, ids[context], Driver.PERSON, known, acts))
        markings.append(marks.Marking(row.key, POSTED, ids[context], Driver.UNKNOWN, unknown))

    marks.add(connection, markings)
    for post, batch, count, new in zip(
        posts, batches, counts, minutes.record(connection, batches), strict=True
    ):
        count.recorded = new
        count.already_stored = len(batch.minutes) - new
        if new:
            rows[post.session_id].undelete()
    rows.save()
    return counts


def _context(row: SessionRow, post: Post) -> Context:
    return Context(row.project, row.cwd, row.branch or "", post.source, Witness.POST)


def _admit(instants: list[int], post: Post, row: SessionRow, count: PostCounts) -> set[int]:
    start = row.created_at
    end = post.now + _CLOCK_SKEW if row.ended_at is None else row.ended_at
    inside = [instant for instant in instants if start <= instant <= end]
    first_kept = post.first_kept_minute * MINUTE
    kept = [instant // MINUTE for instant in inside if instant >= first_kept]
    count.out_of_window += len(instants) - len(inside)
    count.expired += len(inside) - len(kept)
    if inside:
        row.worked(max(inside))
    return set(kept)
