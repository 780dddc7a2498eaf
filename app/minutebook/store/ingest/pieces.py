"""Delivered work, on its way into the tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from minutebook.store.db.tables import Driver
from minutebook.store.ingest import marks, minutes
from minutebook.store.ledger.contexts import Context, context_ids
from minutebook.store.ledger.folders import Visit
from minutebook.store.ledger.rows import Rows, SessionRow
from minutebook.timeline.projects import Folder
from minutebook.timeline.spans import Span


@dataclass(kw_only=True)
class Piece:
    """One file's minutes in one context, after sifting."""

    row: SessionRow
    login: str
    file_key: int | None
    context: Context
    driver: Driver
    is_repository: bool
    alias: str | None
    # All the time that it covers, expired minutes included.
    span: Span
    # The minutes that this context is the first to have, and all in which it has work.
    own: set[int]
    worked: set[int]
    acts: set[int]
    running: set[int]

    def visits(self) -> Iterator[Visit]:
        start, end = self.span
        root, project = self.context.root, self.context.project
        yield Visit(self.row.key, Folder(self.login, root, project, self.is_repository), start, end - 1)
        if self.alias:
            yield Visit(self.row.key, Folder(self.login, self.alias, root), start, end - 1)


def store_pieces(connection: Connection, rows: Rows, pieces: Sequence[Piece]) -> int:
    """Store their minutes and marks, and count the new minutes."""
    pieces = [each for each in pieces if each.worked or each.acts or each.running]
    ids = context_ids(connection, (each.context for each in pieces))
    markings = [
        marks.Marking(
            each.row.key, each.file_key, ids[each.context], each.driver, each.worked, each.acts, each.running
        )
        for each in pieces
        if each.file_key
    ]
    marks.add(connection, markings)
    batches = [
        minutes.Batch(
            each.row.key, ids[each.context], each.context.witness, each.own, rows.stored_through(each.row)
        )
        for each in pieces
    ]
    counts = minutes.record(connection, batches)
    for piece, new in zip(pieces, counts, strict=True):
        if new:
            piece.row.undelete()
    return sum(counts)
