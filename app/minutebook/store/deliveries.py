"""Store what sync read. The transcript is the authority: it creates a session or widens its window."""

from bisect import bisect_left

from msgspec.structs import asdict
from sqlalchemy import Connection, select

from minutebook.clock import DAY, MINUTE
from minutebook.delivery import Checkpoint, Delivery, Receipt, SessionReport, Stretch, Tick
from minutebook.settings import Settings
from minutebook.store import jobs, minutes
from minutebook.store.aliases import SHORT_AGENT, SHORT_LENGTH, match_short_ids
from minutebook.store.retention import first_kept_minute
from minutebook.store.rows import Rows, SessionRow
from minutebook.store.sql import chunks, digest, upsert
from minutebook.store.tables import Shelf, Witness, checkpoints, purges
from minutebook.values import UNKNOWN, check_session_id


def load_checkpoints(connection: Connection, machine: str) -> list[Checkpoint]:
    columns = (checkpoints.c[name] for name in Checkpoint.__struct_fields__)
    return [
        Checkpoint(*row)
        for row in connection.execute(select(*columns).where(checkpoints.c.machine == machine))
    ]


def deliver(connection: Connection, delivery: Delivery, settings: Settings, now: int) -> Receipt:
    agents = {check_session_id(report.id): report.agent for report in delivery.sessions}
    rows = Rows(connection, agents)
    full_ids = match_short_ids(connection, rows, agents)
    purged = _purged_through(connection, agents)
    first_kept = first_kept_minute(settings.retention_days, now)

    receipt = Receipt()
    claims: list[tuple[SessionRow, minutes.Context, set[int]]] = []
    for report in delivery.sessions:
        session_id = full_ids.get(report.id, report.id)
        row = rows.get(session_id)
        for stretch in report.work:
            kept, window = _sift(stretch, purged.get(report.id, -1), first_kept, now, receipt)
            if window:
                row = row or rows.add(_new_row(session_id, report, delivery, window[0]))
                _widen(row, *window)
                claims.append((row, _context(report, stretch), kept))
        if row:
            _describe(row, report, settings)
    rows.save()

    counts = minutes.record(
        connection,
        [minutes.Claim(row.key, context, kept, rows.stored_through(row)) for row, context, kept in claims],
    )
    for (row, _, _), new in zip(claims, counts, strict=True):
        if new:
            row.undelete()
    rows.save()
    receipt.recorded = sum(counts)

    latest = {digest(each.path): asdict(each) for each in delivery.checkpoints}
    marks = [{"machine": delivery.machine, "digest": key, **mark} for key, mark in latest.items()]
    upsert(connection, checkpoints, marks)
    if delivery.completes_sync:
        jobs.finished(connection, "sync", now)
    return receipt


def _sift(
    stretch: Stretch, purged_through: int, first_kept: int, now: int, receipt: Receipt
) -> tuple[set[int], tuple[int, int] | None]:
    """The minutes to store, and the window of the work. Expired work still widens the window."""
    ticks = sorted(stretch.ticks)
    # In order of time: before 1970, purged, expired, kept, and too far ahead.
    ahead = bisect_left(ticks, (now + DAY + 1,))
    dated, unpurged, unexpired = (
        bisect_left(ticks, (minute * MINUTE,), hi=ahead)
        for minute in (0, purged_through + 1, max(first_kept, purged_through + 1))
    )
    receipt.skipped_expired += _records(ticks[:dated] + ticks[unpurged:unexpired])
    receipt.skipped_purged += _records(ticks[dated:unpurged])
    receipt.skipped_future += _records(ticks[ahead:])
    if unpurged == ahead:
        return set(), None
    first, last, _ = ticks[ahead - 1]
    window = ticks[unpurged][0], min(max(first, last), (first // MINUTE + 1) * MINUTE - 1)
    return {tick[0] // MINUTE for tick in ticks[unexpired:ahead]}, window


def _records(ticks: list[Tick]) -> int:
    return sum(tick[2] for tick in ticks)


def _new_row(session_id: str, report: SessionReport, delivery: Delivery, created_at: int) -> SessionRow:
    cwd = report.cwd or UNKNOWN
    row = SessionRow.new(session_id, cwd, report.agent, delivery.machine, delivery.person, created_at)
    row.project, row.branch = report.project or row.cwd, report.branch
    return row


def _widen(row: SessionRow, first: int, last: int) -> None:
    if first < row.created_at:
        if row.last_heartbeat_at == row.created_at:
            row.last_heartbeat_at = first
        row.created_at = first
    if row.ended_at is not None:
        row.ended_at = max(row.ended_at, last)
    row.had_activity = True
    row.worked(last)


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


def _context(report: SessionReport, stretch: Stretch) -> minutes.Context:
    witness = Witness.SUBAGENT if report.from_subagent else Witness.TRANSCRIPT
    source = witness.name.lower()
    return minutes.Context(stretch.project, stretch.root, stretch.branch, source, witness, stretch.unattended)


def _purged_through(connection: Connection, agents: dict[str, str]) -> dict[str, int]:
    """The last purged minute of each of these sessions that has one, under its short or its full id."""
    found: dict[str, int] = {}
    for ids in chunks(list(agents)):
        found.update(
            (row[0], row[1]) for row in connection.execute(select(purges).where(purges.c.session_id.in_(ids)))
        )
    if SHORT_AGENT in agents.values():
        every = {row[0]: row[1] for row in connection.execute(select(purges))}
        by_start = {session_id[:SHORT_LENGTH]: through for session_id, through in every.items()}
        for session_id, agent in agents.items():
            others = by_start if len(session_id) == SHORT_LENGTH else every
            if agent == SHORT_AGENT and (through := others.get(session_id[:SHORT_LENGTH])):
                found[session_id] = max(through, found.get(session_id, through))
    return found
