"""Store what sync read. The transcript is the authority: it creates a session or widens its window."""

from bisect import bisect_left

from msgspec.structs import asdict
from sqlalchemy import Connection, select

from minutebook.common.clock import DAY, MINUTE
from minutebook.common.ids import ShortIds, check_session_id
from minutebook.common.values import UNKNOWN
from minutebook.config.settings import Settings
from minutebook.messages.delivery import Checkpoint, Delivery, Receipt, SessionReport, Tick, WorkInContext
from minutebook.store import jobs, minutes, short_ids
from minutebook.store.contexts import Context
from minutebook.store.retention import first_kept_minute
from minutebook.store.rows import Rows, SessionRow
from minutebook.store.sql import digest, upsert
from minutebook.store.tables import Shelf, Witness, checkpoints


def load_checkpoints(connection: Connection, machine: str) -> list[Checkpoint]:
    columns = [checkpoints.c[name] for name in Checkpoint.__struct_fields__]
    found = connection.execute(select(*columns).where(checkpoints.c.machine == machine))
    return [Checkpoint(*row) for row in found]


def deliver(
    connection: Connection, delivery: Delivery, settings: Settings, shortening: ShortIds, now: int
) -> Receipt:
    agents = {check_session_id(report.id): report.agent for report in delivery.sessions}
    rows = Rows(connection, agents)
    full_ids = short_ids.match(connection, rows, agents, shortening)
    purged_through = short_ids.purged_through(connection, agents, shortening)
    first_kept = first_kept_minute(settings.retention_days, now)

    receipt = Receipt()
    admitted: list[tuple[SessionRow, Context, set[int]]] = []
    for report in delivery.sessions:
        session_id = full_ids.get(report.id, report.id)
        row = rows.get(session_id)
        for work in report.work:
            kept, window = _sift(work, purged_through.get(report.id, -1), first_kept, now, receipt)
            if window:
                row = row or rows.add(_new_row(session_id, report, delivery, window[0]))
                _widen(row, *window)
                admitted.append((row, _context(report, work), kept))
        if row:
            _describe(row, report, settings)
    rows.save()

    batches = [
        minutes.Batch(row.key, context, kept, rows.stored_through(row)) for row, context, kept in admitted
    ]
    counts = minutes.record(connection, batches)
    for (row, _, _), new in zip(admitted, counts, strict=True):
        if new:
            row.undelete()
    rows.save()
    receipt.recorded = sum(counts)

    _save_checkpoints(connection, delivery)
    if delivery.completes_sync:
        jobs.finished(connection, "sync", now)
    return receipt


def _save_checkpoints(connection: Connection, delivery: Delivery) -> None:
    latest = {digest(each.path): asdict(each) for each in delivery.checkpoints}
    rows = [{"machine": delivery.machine, "digest": key, **fields} for key, fields in latest.items()]
    upsert(connection, checkpoints, rows)


def _sift(
    work: WorkInContext, purged_through: int, first_kept: int, now: int, receipt: Receipt
) -> tuple[set[int], tuple[int, int] | None]:
    """The minutes to store, and the window of the work. Expired work still widens the window."""
    ticks = sorted(work.ticks)
    # In order of time, they are: before 1970, purged, expired, kept, and too far ahead.
    ahead = bisect_left(ticks, (now + DAY + 1,))
    dated = bisect_left(ticks, (0,), hi=ahead)
    unpurged = bisect_left(ticks, ((purged_through + 1) * MINUTE,), hi=ahead)
    unexpired = bisect_left(ticks, (first_kept * MINUTE,), lo=unpurged, hi=ahead)
    receipt.skipped_expired += _records(ticks[:dated] + ticks[unpurged:unexpired])
    receipt.skipped_purged += _records(ticks[dated:unpurged])
    receipt.skipped_future += _records(ticks[ahead:])
    if unpurged == ahead:
        return set(), None
    first, last, _ = ticks[ahead - 1]
    end_of_minute = (first // MINUTE + 1) * MINUTE - 1
    window = ticks[unpurged][0], min(max(first, last), end_of_minute)
    return {tick[0] // MINUTE for tick in ticks[unexpired:ahead]}, window


def _new_row(session_id: str, report: SessionReport, delivery: Delivery, created_at: int) -> SessionRow:
    cwd = report.cwd or UNKNOWN
    row = SessionRow.new(session_id, cwd, report.agent, delivery.machine, delivery.person, created_at)
    row.project = report.project or row.cwd
    row.branch = report.branch
    return row


def _widen(row: SessionRow, first: int, last: int) -> None:
    if first < row.created_at:
        if row.last_heartbeat_at == row.created_at:
            row.last_heartbeat_at = first
        row.created_at = first
    if row.ended_at is not None:
        row.ended_at = max(row.ended_at, last)
    row.worked(last)


def _context(report: SessionReport, work: WorkInContext) -> Context:
    witness = Witness.SUBAGENT if report.from_subagent else Witness.TRANSCRIPT
    return Context(work.project, work.root, work.branch, witness.name.lower(), witness, work.unattended)


def _records(ticks: list[Tick]) -> int:
    return sum(tick[2] for tick in ticks)


def _describe(row: SessionRow, report: SessionReport, settings: Settings) -> None:
    row.agent = report.agent if row.agent == UNKNOWN else row.agent
    if report.from_subagent:
        return
    # A session that was started by hand has its folder as its project until a transcript knows better.
    if report.project and row.project == row.cwd:
        row.project = report.project
    row.branch = report.branch or row.branch
    row.lineage = row.lineage or report.lineage
    row.parent_session_id = row.parent_session_id or report.parent_session_id
    if row.source_type is None and report.source_type:
        row.source_type, row.source_id = report.source_type, report.source_id
    title = report.title
    if title and settings.titles and title.rank >= row.title_rank and row.shelf != Shelf.DELETED:
        row.title, row.title_rank = title.text, title.rank
