"""Keep swept days' totals, backups' failures, statements' defaults, former names and limits."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("corrections", sa.Column("import_source", sa.Text))
    op.add_column("job_runs", sa.Column("error", sa.Text))
    op.add_column("sessions", sa.Column("first_swept_minute", sa.Integer))
    op.add_column("checkpoints", sa.Column("ahead_from", sa.Integer))
    op.create_table(
        "day_totals",
        sa.Column("start_minute", sa.Integer, primary_key=True),
        sa.Column("person", Id, primary_key=True),
        sa.Column("end_minute", sa.Integer, nullable=False),
        sa.Column("record", sa.LargeBinary, nullable=False),
        sa.Column("counts", sa.LargeBinary, nullable=False),
        sa.Column("is_short", sa.Boolean, nullable=False),
    )
    op.create_table(
        "renames",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("old", sa.Text, nullable=False),
        sa.Column("new", sa.Text, nullable=False),
        sa.Column("merged_at", sa.BigInteger),
    )
    op.create_table(
        "limits",
        sa.Column("person", Id, primary_key=True),
        sa.Column("agent", Id, primary_key=True),
        sa.Column("window_minutes", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("used_percent", sa.Double, nullable=False),
        sa.Column("resets_at", sa.BigInteger, nullable=False),
        sa.Column("seen_at", sa.BigInteger, nullable=False),
    )
    add_sweeps()
    note_earlier_defaults()
    complete_statements()


def note_earlier_defaults() -> None:
    """The default basis and `editors` have changed, which must not change a closed statement."""
    op.add_column("statements", sa.Column("has_earlier_defaults", sa.Boolean))
    op.execute("UPDATE statements SET has_earlier_defaults = true")
    op.create_table(
        "unaffected_by_defaults",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("client", sa.Text),
        sa.Column("person", sa.Text),
        sa.Column("machine", sa.Text),
    )
    op.execute("INSERT INTO unaffected_by_defaults (client) SELECT name FROM clients")
    op.execute("""
        INSERT INTO unaffected_by_defaults (person, machine)
        SELECT DISTINCT person, machine FROM editor_places WHERE NOT by_heartbeats
    """)


def add_sweeps() -> None:
    """The sweep had one cutoff for everyone, and kept nothing from before it."""
    op.create_table(
        "sweeps",
        sa.Column("person", Id, primary_key=True),
        sa.Column("swept_before", sa.Integer, nullable=False),
        sa.Column("kept_from", sa.Integer, nullable=False),
        sa.Column("deleted_before", sa.Integer, nullable=False),
    )
    op.execute("""
        INSERT INTO sweeps
        SELECT person, deleted_before, deleted_before, deleted_before
        FROM (
            SELECT person FROM sessions UNION SELECT person FROM editor_places
            UNION SELECT person FROM machines
        ) AS people, job_runs
        WHERE job = 'sweep' AND deleted_before IS NOT NULL
    """)
    op.drop_column("job_runs", "deleted_before")


def complete_statements() -> None:
    """Give each stored line what a new one has. The clients' copies stay as they are."""
    connection = op.get_bind()
    moves = connection.execute(MOVES).all()
    for number, closed_at, record in connection.execute(STATEMENTS).all():
        frozen = json.loads(record)
        in_force = [move for move in moves if move.created_at <= closed_at < (move.undone_at or 2**62)]
        spell_currency(frozen["terms"])
        for line in frozen["lines"]:
            row = line["row"]
            spell_currency(line["terms"])
            spell_currency(row)
            if row.get("tickets") is None:
                time = {name: row[name] for name in ("minutes", "billed_minutes", "amount") if name in row}
                row["tickets"] = [{"ticket": None, **time}] if row["minutes"] else []
            if line.get("work") is None:
                line["work"] = list(billed_work(line, in_force))
        connection.execute(SET_RECORD, {"id": number, "record": json.dumps(frozen, ensure_ascii=False)})


STATEMENTS = sa.text("SELECT id, closed_at, record FROM statements")
SET_RECORD = sa.text("UPDATE statements SET record = :record WHERE id = :id")
MOVES = sa.text("""
    SELECT sessions.id AS session_id, corrections.person, corrections.project, to_project,
        start_minute, end_minute, corrections.created_at, undone_at
    FROM corrections LEFT JOIN sessions ON sessions.key = corrections.session_id
    WHERE kind = 'move' AND purged_session_id IS NULL
    ORDER BY corrections.id
""")
ROOTS = sa.text("""
    SELECT DISTINCT root FROM sessions
    JOIN activity_hours ON activity_hours.session_id = sessions.key
    JOIN contexts ON contexts.id = activity_hours.context_id
    WHERE sessions.id = :id
""")


def spell_currency(holder: dict[str, Any]) -> None:
    """A client in the settings could have a currency of "eur"."""
    if currency := (holder.get("currency") or "").strip():
        holder["currency"] = currency.upper() if len(currency) == 3 and currency.isascii() else currency


def billed_work(line: dict[str, Any], moves: Sequence[Any]) -> Iterator[tuple[str, str, list[list[int]]]]:
    """The minutes that a line billed of each session, by the project or root that they had before any move.

    Before format 0006, a line had only its own clock time, and each session's project after the moves.
    """
    row = line["row"]
    minutes = sorted({minute for start, end, *_ in line["time"] for minute in range(start, end)})
    for billed in (row.get("explanation") or {}).get("sessions", ()):
        session_id, project = billed["session_id"], billed["project"]
        own = [
            move
            for move in moves
            if move.session_id in (None, session_id) and move.person in (None, row["person"])
        ]
        roots = op.get_bind().scalars(ROOTS, {"id": session_id}).all() if own else []
        for first in sorted({project, *roots, *(move.project for move in own if move.project)}):
            names = {first, *roots} if len(roots) == 1 else {first}
            if kept := [minute for minute in minutes if (moved_to(names, minute, own) or first) == project]:
                yield session_id, first, as_spans(kept)


def moved_to(names: set[str], minute: int, moves: Sequence[Any]) -> str | None:
    """Where these moves take a minute of work whose project and root have these names."""
    destination = None
    for move in moves:
        if move.project in (None, *names) and (move.start_minute or 0) <= minute < (move.end_minute or 2**31):
            destination = move.to_project
            names = {destination}
    return destination


def as_spans(minutes: list[int]) -> list[list[int]]:
    spans: list[list[int]] = []
    for minute in minutes:
        if spans and spans[-1][1] == minute:
            spans[-1][1] += 1
        else:
            spans.append([minute, minute + 1])
    return spans
