"""Store what sync read. The transcript is the authority: it creates a session or widens its window."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, select

from minutebook.common.clock import MINUTE
from minutebook.common.ids import ShortIds, check_session_id
from minutebook.common.values import UNKNOWN, TitleRank
from minutebook.config.settings import Settings
from minutebook.messages.delivery import Delivery, Receipt, SessionReport, WorkInContext
from minutebook.store.db.tables import Driver, Shelf, Witness, activity
from minutebook.store.ingest.admission import Sieve, SiftedWork
from minutebook.store.ingest.pieces import Piece, store_pieces
from minutebook.store.ingest.revisions import Reviser
from minutebook.store.ledger import checkpoints, jobs, purging, requests, short_ids
from minutebook.store.ledger.contexts import Context
from minutebook.store.ledger.folders import Visit, add_homes, add_visits, name_sessions
from minutebook.store.ledger.purging import PurgedMinutes
from minutebook.store.ledger.retention import first_kept_minute
from minutebook.store.ledger.rows import Reach, Rows, SessionRow
from minutebook.timeline.projects import Folder, login_of


def deliver(
    connection: Connection,
    delivery: Delivery,
    settings: Settings,
    shortening: ShortIds,
    now: int,
    reach: Reach,
) -> Receipt:
    """What it says of a session that is out of reach is dropped, so that it holds none of the others up."""
    stored = Rows(connection, [each.id for each in delivery.sessions if reach.only])
    own, foreign = [], 0
    for report in delivery.sessions:
        if reach.covers(report.id, stored.get(report.id)):
            own.append(report)
        else:
            foreign += sum(records for work in report.work for _, _, records in work.ticks)
    receipt = _Deliverer(
        connection, replace(delivery, sessions=own), settings, shortening, now, reach.only
    ).run()
    receipt.skipped_foreign = foreign
    return receipt


class _Deliverer:
    def __init__(
        self,
        connection: Connection,
        delivery: Delivery,
        settings: Settings,
        shortening: ShortIds,
        now: int,
        only: str | None,
    ) -> None:
        self._connection = connection
        self._delivery = delivery
        self._login = login_of(delivery.person, delivery.machine)
        self._keeps_titles = settings.titles
        self._now = now
        self._first_kept = first_kept_minute(settings.retention_days, now)
        self._receipt = Receipt()
        agents = {check_session_id(report.id): report.agent for report in delivery.sessions}
        in_checkpoints = filter(None, map(checkpoints.session_of, delivery.checkpoints))
        everyone = dict.fromkeys(in_checkpoints, UNKNOWN) | agents
        self._rows = Rows(connection, everyone)
        self._full_ids = short_ids.match(connection, self._rows, agents, shortening, only)
        self._purged = purging.purged_minutes(connection, everyone, shortening)

    def run(self) -> Receipt:
        connection, delivery, rows = self._connection, self._delivery, self._rows
        if delivery.sessions or delivery.checkpoints:
            add_homes(connection, self._login, delivery.homes)
        admitted = [(report, self._admit(report)) for report in delivery.sessions]
        rows.save()

        emptied = self._revise(admitted)
        requests.add(connection, [batch for report in delivery.sessions for batch in self._usage(report)])
        pieces = [piece for _, own in admitted for piece in own]
        self._receipt.recorded = store_pieces(connection, rows, pieces)
        visits = [visit for report, own in admitted for visit in self._visits(report, own)]
        has_news = add_visits(connection, visits)
        name_sessions(connection, rows, [piece.row for piece in pieces], has_news)
        rows.save()
        for row in emptied:
            self._erase_if_empty(row)

        checkpoints.save(connection, delivery, self._first_kept, self._is_purged)
        if delivery.completes_sync:
            jobs.finished(connection, "sync", self._now)
        return self._receipt

    def _row(self, session_id: str) -> SessionRow | None:
        return self._rows.get(self._full_ids.get(session_id, session_id))

    def _is_purged(self, session_id: str) -> bool:
        return session_id in self._purged and self._row(session_id) is None

    def _sieve(self, report: SessionReport) -> Sieve:
        return Sieve(self._purged.get(report.id, PurgedMinutes()), self._first_kept, self._now, self._receipt)

    def _usage(self, report: SessionReport) -> Iterator[requests.RequestBatch]:
        if report.usage and (row := self._row(report.id)):
            for each in report.usage:
                if kept := self._sieve(report).requests(each.requests):
                    model = requests.Model(each.model, each.conditions)
                    yield requests.RequestBatch(row, _witness(report), model, kept)

    def _admit(self, report: SessionReport) -> list[Piece]:
        """Create or widen the report's session, and sift its work."""
        sieve = self._sieve(report)
        sifted = [sieve.ticks(work.ticks) for work in report.work]
        row = self._row(report.id)
        # A file that is only read again knows no newer branch than one that a user has set since.
        latest = max((each.last for each in sifted if each), default=0)
        if row and row.branch and report.revision and latest <= row.updated_at:
            report = replace(report, branch=row.branch)
        for each in filter(None, sifted):
            row = row or self._rows.add(self._new_row(report, each.first))
            _widen(row, each.first, each.last)
        if row is None:
            return []
        self._describe(row, report)
        pieces = [
            self._piece(row, report, work, each, sieve)
            for work, each in zip(report.work, sifted, strict=True)
        ]
        kept = [piece for piece in pieces if piece]
        for piece in kept:
            row.note_branch(piece.context.branch)
        return kept

    def _piece(
        self,
        row: SessionRow,
        report: SessionReport,
        work: WorkInContext,
        sifted: SiftedWork | None,
        sieve: Sieve,
    ) -> Piece | None:
        own = sifted.minutes if sifted else set()
        shared = sieve.minutes(work.shared)
        acts = sieve.minutes(work.acts)
        running = sieve.minutes(work.running)
        covered = [*shared, *((sifted.first // MINUTE, sifted.last // MINUTE) if sifted else ())]
        covered = covered or [*acts, *running]
        if not covered:
            return None
        witness = _witness(report)
        return Piece(
            row=row,
            login=self._login,
            file_key=report.file_key,
            context=Context(
                work.project, work.root, work.branch, witness.name.lower(), witness, work.unattended
            ),
            driver=_driver(work),
            # Collectors of the first release don't say, and name only repositories.
            is_repository=work.is_repository or work.project != work.root,
            alias=work.alias,
            span=(min(covered), max(covered) + 1),
            own=own,
            worked=own | shared,
            acts=acts,
            running=running,
        )

    def _new_row(self, report: SessionReport, created_at: int) -> SessionRow:
        session_id = self._full_ids.get(report.id, report.id)
        cwd = report.cwd or UNKNOWN
        row = SessionRow.new(
            session_id, cwd, report.agent, self._delivery.machine, self._delivery.person, created_at
        )
        row.project = report.project or row.cwd
        row.branch = report.branch
        return row

    def _describe(self, row: SessionRow, report: SessionReport) -> None:
        if row.agent == UNKNOWN:
            row.agent = report.agent
        if report.from_subagent:
            return
        # A session that was started by hand has its folder as its project until a transcript knows better.
        if report.project and row.project == row.cwd:
            row.project = report.project
        row.branch = report.branch or row.branch
        row.lineage = row.lineage or report.lineage
        row.parent_session_id = row.parent_session_id or report.parent_session_id
        if row.source_type is None and report.source_type:
            row.source_type = report.source_type
            row.source_id = report.source_id
        if report.revision and row.agent_title in report.revision.titles:
            row.set_agent_title(None)
        title = report.title
        if title and self._keeps_titles and title.rank >= row.agent_title_rank and row.shelf != Shelf.DELETED:
            row.set_agent_title(title.text, title.rank)

    def _revise(self, admitted: Sequence[tuple[SessionReport, list[Piece]]]) -> list[SessionRow]:
        """Returns the sessions that have lost minutes and got none."""
        reviser = Reviser(self._connection, self._login)
        emptied = {}
        for report, pieces in admitted:
            row = self._row(report.id)
            if (
                report.revision is None
                or report.file_key is None
                or row is None
                or self._rows.stored_through(row) < 0
            ):
                continue
            dismissed = {minute for minute in report.revision.minutes if 0 <= minute < 2**31}
            removed = reviser.revise(row, report.file_key, _witness(report), dismissed, pieces)
            self._receipt.removed += removed
            if removed and not pieces:
                emptied[row.key] = row
        return list(emptied.values())

    def _erase_if_empty(self, row: SessionRow) -> None:
        """A transcript without work makes no session. One that the user has named or filed stays."""
        is_users_own = (
            row.title_rank == TitleRank.OWN or row.pinned_at or row.group_id or row.last_activity_at
        )
        has_minutes = self._connection.execute(
            select(activity).where(activity.c.session_id == row.key).limit(1)
        ).first()
        if not (is_users_own or has_minutes):
            purging.erase(self._connection, row, spares_groups=True)
            self._rows.discard(row)

    def _visits(self, report: SessionReport, pieces: Sequence[Piece]) -> Iterator[Visit]:
        for piece in pieces:
            yield from piece.visits()
        if pieces and report.began_in:
            folder = Folder(self._login, report.began_in, report.began_in)
            minute = min(piece.span[0] for piece in pieces)
            yield Visit(pieces[0].row.key, folder, minute, minute, began=True)


def _widen(row: SessionRow, first: int, last: int) -> None:
    if first < row.created_at:
        if row.last_heartbeat_at == row.created_at:
            row.last_heartbeat_at = first
        row.created_at = first
    if row.ended_at is not None:
        row.ended_at = max(row.ended_at, last)
    row.worked(last)


def _witness(report: SessionReport) -> Witness:
    return Witness.SUBAGENT if report.from_subagent else Witness.TRANSCRIPT


def _driver(work: WorkInContext) -> Driver:
    if work.unattended:
        return Driver.SCHEDULE
    return Driver.SCRIPT if work.scripted else Driver.PERSON
