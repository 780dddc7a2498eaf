"""Store what sync read. The transcript is the authority: it creates a session or widens its window."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace
from sqlalchemy import Connection, Delete, Update, delete, select, update

from minutebook.common.clock import HOUR, MINUTE
from minutebook.common.ids import ShortIds, check_session_id
from minutebook.common.values import UNKNOWN, TitleRank, fits_column
from minutebook.config.settings import Settings
from minutebook.messages import Delivery, Receipt, SessionReport, Tick, WorkInContext
from minutebook.store import former_names
from minutebook.store.db.sql import chunks, has_row
from minutebook.store.db.tables import Driver, Shelf, Witness, activity
from minutebook.store.ingest import minutes
from minutebook.store.ingest.minutes import Admission, AdmittedWork
from minutebook.store.ledger import (
    checkpoints,
    editor_time,
    hours,
    jobs,
    limits,
    machines,
    purging,
    requests,
    sessions,
)
from minutebook.store.ledger.contexts import Context, context_ids, load_contexts
from minutebook.store.ledger.folders import Visit, add_homes, add_visits, load_map, name_sessions
from minutebook.store.ledger.purging import PurgedMinutes
from minutebook.store.ledger.rows import Rows, SessionRow, WritableSessions
from minutebook.store.sweep import retention, totals
from minutebook.store.sweep.retention import Retention
from minutebook.timeline.minute_sets import Span
from minutebook.timeline.projects import Folder, ProjectMap, Root, login_of


class _Reviser:
    """A revision may change or remove only minutes that its file gave, and that nothing else vouches for."""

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
        minutes.forget_marks(self._connection, row.key, file_key, worked | acts | dismissed)
        vouched_for = minutes.worked_minutes(self._connection, row.key)

        corrections: defaultdict[Context, list[int]] = defaultdict(list)
        for work in admitted:
            known = work.own & stored.keys()
            revised = {old: self._revised(old, work) for old in {stored[minute] for minute in known}}
            uses = Counter[Context]()
            for minute in known:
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


def deliver(
    connection: Connection,
    delivery: Delivery,
    settings: Settings,
    shortening: ShortIds,
    now: int,
    writable: WritableSessions,
) -> Receipt:
    """Store a delivery. Sessions that it may not write are counted and dropped, and hold no others up."""
    delivery = replace(delivery, person=former_names.present_name(connection, delivery.person))
    stored = Rows(connection, [report.id for report in delivery.sessions if writable.member])
    own, foreign = [], 0
    for report in delivery.sessions:
        if writable.covers(report.id, stored.get(report.id)):
            own.append(report)
        else:
            foreign += sum(records for work in report.work for _, _, records in work.ticks)
    receipt = _Deliverer(
        connection, replace(delivery, sessions=own), settings, shortening, now, writable.member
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
        member: str | None,
    ) -> None:
        self._connection = connection
        self._delivery = delivery
        self._login = login_of(delivery.person, delivery.machine)
        self._keeps_titles = settings.titles
        self._now = now
        self._member = member
        self._first_kept = retention.first_kept(connection, delivery.person, Retention.of(settings, now))
        # By session, the first minute that was too far ahead. Editor time has no session.
        self._ahead: dict[str | None, int] = {}
        self._receipt = Receipt()
        agents = {check_session_id(report.id): report.agent for report in delivery.sessions}
        in_checkpoints = [each.session_id for each in delivery.checkpoints if each.session_id]
        everyone = dict.fromkeys(in_checkpoints, UNKNOWN) | agents
        self._rows = Rows(connection, everyone)
        self._full_ids = sessions.match_short_ids(connection, self._rows, agents, shortening, member)
        self._purged = purging.purged_minutes(connection, everyone, shortening)

    def run(self) -> Receipt:
        connection, delivery, rows = self._connection, self._delivery, self._rows
        if delivery.sessions or delivery.checkpoints:
            add_homes(connection, self._login, delivery.homes)
        admitted = [(report, self._admit(report)) for report in delivery.sessions]
        rows.save()

        emptied = self._revise(admitted)
        for report in delivery.sessions:
            self._withdraw_requests(report)
        requests.add(connection, [batch for report in delivery.sessions for batch in self._usage(report)])
        all_work = [work for _, own in admitted for work in own]
        self._receipt.recorded = sum(minutes.record(connection, rows, all_work))
        visits = [visit for report, own in admitted for visit in self._visits(report, own)]
        has_news = add_visits(connection, visits)
        name_sessions(connection, rows, [work.session for work in all_work], has_news)
        rows.save()
        for row in emptied:
            self._erase_if_empty(row)

        if delivery.editor_time:
            ahead = editor_time.add(connection, delivery, self._first_kept, self._now, self._receipt)
            self._note_ahead(None, min(ahead, default=None))
        for person, span in _reach(delivery, all_work).items():
            totals.give_way(connection, person, span, self._first_kept)
        checkpoints.save(connection, delivery, self._first_kept, self._ahead, self._is_purged)
        if delivery.limits:
            limits.record(connection, delivery.person, delivery.limits, self._now)
        if delivery.completes_sync:
            jobs.finished(connection, "sync", self._now)
            machines.note_sync(connection, delivery, self._now)
        return self._receipt

    def _note_ahead(self, session_id: str | None, minute: int | None) -> None:
        if minute is not None:
            self._ahead[session_id] = min(minute, self._ahead.get(session_id, minute))

    def _row(self, session_id: str) -> SessionRow | None:
        return self._rows.get(self._full_ids.get(session_id, session_id))

    def _is_purged(self, session_id: str) -> bool:
        return session_id in self._purged and self._row(session_id) is None

    def _admission(self, report: SessionReport) -> Admission:
        return Admission(
            self._purged.get(report.id, PurgedMinutes()), self._first_kept, self._now, self._receipt
        )

    def _withdraw_requests(self, report: SessionReport) -> None:
        row = self._row(report.id)
        if row is None or self._rows.stored_through(row) < 0:
            return
        revised = (
            [request[0] for usage in report.usage for request in usage.requests] if report.revision else []
        )
        requests.withdraw(self._connection, row, _witness(report), [*report.withdrawn_requests, *revised])

    def _usage(self, report: SessionReport) -> Iterator[requests.RequestBatch]:
        if report.usage and (row := self._row(report.id)):
            for usage in report.usage:
                if kept := self._admission(report).requests(usage.requests):
                    model = requests.Model(usage.model, usage.conditions)
                    yield requests.RequestBatch(row, _witness(report), model, kept)

    def _admit(self, report: SessionReport) -> list[AdmittedWork]:
        """Create or widen the report's session, and give the work that is to be stored."""
        admission = self._admission(report)
        ticks_by_context = [admission.ticks(work.ticks) for work in report.work]
        self._note_ahead(report.id, admission.ahead_from)
        lives = [_first_and_last(ticks) for ticks in ticks_by_context if ticks]
        row = self._row(report.id)
        # A file that is only read again knows no newer branch than one that a user has set since.
        latest = max((last for _, last in lives), default=0)
        if row and row.branch and report.revision and latest <= row.updated_at:
            report = replace(report, branch=row.branch)
        if row and lives and latest + HOUR < row.updated_at:
            report = _as_older_news(report, row)
        for first, last in lives:
            row = row or self._rows.add(self._new_row(report, first))
            _widen(row, first, last)
        if row is None:
            return []

        self._describe(row, report)
        admitted = [
            work
            for delivered, ticks in zip(report.work, ticks_by_context, strict=True)
            if (work := _admitted_work(row, report, delivered, ticks, admission))
        ]
        for work in admitted:
            row.add_branch(work.context.branch)
        return admitted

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
        if report.work and row.machine == self._delivery.machine:
            row.pointer = report.pointer
        if report.in_terminal:
            row.in_terminal = True
        row.lineage_id = row.lineage_id or report.lineage
        row.parent_session_id = row.parent_session_id or report.parent_session_id
        if report.origin_id != row.id:
            row.origin_id = row.origin_id or report.origin_id
        if row.source_type is None and report.source_type:
            row.source_type = report.source_type
            row.source_id = report.source_id
        if report.revision and row.agent_title in report.revision.titles:
            row.set_agent_title(None)
        title = report.title
        if title and self._keeps_titles and title.rank >= row.agent_title_rank and row.shelf != Shelf.DELETED:
            row.set_agent_title(title.text, title.rank)

    def _revise(self, admitted: Sequence[tuple[SessionReport, list[AdmittedWork]]]) -> list[SessionRow]:
        """Apply the revisions, and give the sessions that have lost minutes and got none."""
        reviser = _Reviser(self._connection, self._login)
        emptied = {}
        for report, own in admitted:
            row = self._row(report.id)
            if report.revision is None or row is None or self._rows.stored_through(row) < 0:
                continue
            dismissed = {minute for minute in report.revision.minutes if fits_column(minute)}
            removed = reviser.revise(row, report.file_key, _witness(report), dismissed, own)
            self._receipt.removed += removed
            if removed and not own:
                emptied[row.key] = row
        return list(emptied.values())

    def _erase_if_empty(self, row: SessionRow) -> None:
        """Erase a session that is left without work, unless the user has named or filed it."""
        is_users_own = (
            row.title_rank == TitleRank.OWN or row.pinned_at or row.group_id or row.last_activity_at
        )
        has_minutes = has_row(self._connection, activity.c.session_id == row.key)
        if not (is_users_own or has_minutes):
            purging.erase(self._connection, row, by_member=self._member is not None)
            self._rows.discard(row)

    def _visits(self, report: SessionReport, admitted: Sequence[AdmittedWork]) -> Iterator[Visit]:
        for work in admitted:
            root, project = work.context.root, work.context.project
            yield Visit(
                work.session.key, Folder(self._login, root, project, work.is_repository), *work.covers
            )
            if work.alias:
                yield Visit(work.session.key, Folder(self._login, work.alias, root), *work.covers)
        if admitted and report.began_in:
            folder = Folder(self._login, report.began_in, report.began_in)
            minute, _ = min(work.covers for work in admitted)
            yield Visit(admitted[0].session.key, folder, minute, minute, began=True)


def _reach(delivery: Delivery, admitted: Iterable[AdmittedWork]) -> dict[str, Span]:
    """By person, a span that holds all the minutes which this delivery brings."""
    minutes: defaultdict[str, list[int]] = defaultdict(list)
    for work in admitted:
        minutes[work.session.person] += work.covers
    for time in delivery.editor_time:
        minutes[delivery.person] += (instant // MINUTE for instant in (*time.saves, *time.labelled))
    return {person: (min(own), max(own) + 1) for person, own in minutes.items() if own}


def _as_older_news(report: SessionReport, row: SessionRow) -> SessionReport:
    """A report on work from well before the session's latest. It replaces no branch, and no title as good."""
    is_outdated = report.title and row.agent_title and report.title.rank <= row.agent_title_rank
    return replace(report, branch=row.branch or report.branch, title=None if is_outdated else report.title)


def _admitted_work(
    row: SessionRow, report: SessionReport, work: WorkInContext, ticks: list[Tick], admission: Admission
) -> AdmittedWork | None:
    minutes = [first // MINUTE for first, _, _ in ticks]
    own = admission.minutes(minutes)
    shared = admission.minutes(work.shared)
    acts = admission.minutes(work.acts)
    running = admission.minutes(work.running)
    covered = [*shared, *minutes] or [*acts, *running]
    if not covered:
        return None

    witness = _witness(report)
    return AdmittedWork(
        session=row,
        context=Context(work.project, work.root, work.branch, witness.name.lower(), witness, work.unattended),
        driver=_driver(work),
        file_key=report.file_key,
        own=own,
        worked=own | shared,
        acts=acts,
        running=running,
        covers=(min(covered), max(covered)),
        is_repository=work.is_repository,
        alias=work.alias,
    )


def _first_and_last(ticks: list[Tick]) -> tuple[int, int]:
    """The instants between which these sorted ticks lie. A tick can't reach past its minute."""
    start, end, _ = ticks[-1]
    end_of_minute = (start // MINUTE + 1) * MINUTE - 1
    return ticks[0][0], min(max(start, end), end_of_minute)


def _widen(row: SessionRow, first: int, last: int) -> None:
    row.began(first)
    if row.ended_at is not None:
        row.ended_at = max(row.ended_at, last)
    row.worked(last)


def _witness(report: SessionReport) -> Witness:
    return Witness.SUBAGENT if report.from_subagent else Witness.TRANSCRIPT


def _driver(work: WorkInContext) -> Driver:
    if work.unattended:
        return Driver.SCHEDULE
    return Driver.SCRIPT if work.scripted else Driver.PERSON
