"""Store posted activity. Each event is held against its session's window, and every drop is counted."""

from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from minutebook.common.clock import MINUTE
from minutebook.store import minutes
from minutebook.store.contexts import Context
from minutebook.store.rows import Rows
from minutebook.store.tables import Witness

# An open session's window ends this far ahead, to allow for a caller's clock.
_CLOCK_SKEW = 5 * MINUTE


class Post(NamedTuple):
    session_id: str
    instants: list[int]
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
    counts = [PostCounts() for _ in posts]
    batches = [_admit(post, rows, count) for post, count in zip(posts, counts, strict=True)]
    recorded = minutes.record(connection, batches)
    for post, batch, count, new in zip(posts, batches, counts, recorded, strict=True):
        count.recorded = new
        count.already_stored = len(batch.minutes) - new
        if new:
            rows[post.session_id].undelete()
    rows.save()
    return counts


def _admit(post: Post, rows: Rows, count: PostCounts) -> minutes.Batch:
    row = rows[post.session_id]
    start = row.created_at
    end = post.now + _CLOCK_SKEW if row.ended_at is None else row.ended_at
    inside = [instant for instant in post.instants if start <= instant <= end]
    kept = [instant // MINUTE for instant in inside if instant >= post.first_kept_minute * MINUTE]
    count.out_of_window = len(post.instants) - len(inside)
    count.expired = len(inside) - len(kept)
    if inside:
        row.worked(max(inside))
    context = Context(row.project, row.cwd, row.branch or "", post.source, Witness.POST)
    return minutes.Batch(row.key, context, set(kept), rows.stored_through(row))
