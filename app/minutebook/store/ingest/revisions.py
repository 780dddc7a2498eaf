"""Correct what an earlier reading of a file stored.

A revision may change or remove only minutes that this file gave, and that no other file or post vouches for.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property

from sqlalchemy import Connection, Delete, Update, delete, select, update

from minutebook.store.db.sql import chunks
from minutebook.store.db.tables import Witness, activity
from minutebook.store.ingest import marks
from minutebook.store.ingest.admission import AdmittedWork
from minutebook.store.ledger import hours
from minutebook.store.ledger.contexts import Context, context_ids, load_contexts
from minutebook.store.ledger.folders import load_map
from minutebook.store.ledger.rows import SessionRow
from minutebook.timeline.projects import ProjectMap, Root


class Reviser:
    def __init__(self, connection: Connection, login: str) -> None:
        self._connection = connection
        self._login = login

    def revise(
        self,
        row: SessionRow,
        file_key: int,
        witness: Witness,
        dismissed: set[int],
        admitted: list[AdmittedWork],
    ) -> int:
        """Correct the file's stored minutes, and count those removed. Call it before `minutes.record`."""
        stored = self._stored_contexts(row, witness)
        worked = {minute for work in admitted for minute in work.worked}
        acts = {minute for work in admitted for minute in work.acts}
        marks.forget(self._connection, row.key, file_key, worked | acts | dismissed)
        vouched_for = marks.worked_minutes(self._connection, row.key)

        corrections: defaultdict[Context, list[int]] = defaultdict(list)
        for work in admitted:
            revised = {
                old: self._revised(old, work)
                for old in {stored[minute] for minute in work.own & stored.keys()}
            }
            uses = Counter[Context]()
            for minute in work.own & stored.keys():
                old = stored[minute]
                uses[revised[old]] += 1
                if revised[old] != old and minute not in vouched_for:
                    corrections[revised[old]].append(minute)
            for old, new in revised.items():
                if row.project == old.project:
                    row.project = new.project
            if uses:
                # Its marks and its new minutes belong with the old ones.
                _move(work, uses.most_common(1)[0][0])
        for context, context_id in context_ids(self._connection, corrections).items():
            self._for_minutes(update(activity).values(context_id=context_id), row, corrections[context])

        removed = (dismissed & stored.keys()) - worked - vouched_for
        self._for_minutes(delete(activity), row, removed)
        if corrections or removed:
            hours.rebuild(self._connection, [row.key])
        return len(removed)

    def _stored_contexts(self, row: SessionRow, witness: Witness) -> dict[int, Context]:
        """The contexts of the minutes that this kind of file gave, by minute."""
        statement = select(activity.c.minute_bucket, activity.c.context_id).where(
            activity.c.session_id == row.key
        )
        found = self._connection.execute(statement).all()
        contexts = load_contexts(self._connection, {context_id for _, context_id in found})
        return {minute: contexts[key] for minute, key in found if contexts[key].witness == witness}

    def _revised(self, old: Context, work: AdmittedWork) -> Context:
        """A minute's context after a new reading. If the disk knows less today, the old root stays."""
        new = work.context
        knows_more = old.project == old.root and (work.is_repository or work.alias is not None)
        # The first release took the home folder as a root for those below it.
        if knows_more or self._projects.is_home(Root(self._login, old.root)):
            return new
        return new._replace(project=old.project, root=old.root)

    @cached_property
    def _projects(self) -> ProjectMap:
        return load_map(self._connection, [self._login])

    def _for_minutes(self, statement: Update | Delete, row: SessionRow, minutes: Iterable[int]) -> None:
        for some in chunks(list(minutes)):
            self._connection.execute(
                statement.where(activity.c.session_id == row.key, activity.c.minute_bucket.in_(some))
            )


def _move(work: AdmittedWork, context: Context) -> None:
    if (context.project, context.root) != (work.context.project, work.context.root):
        work.is_repository = context.project != context.root
        work.alias = None
    work.context = context
