"""Keep who made each correction and how each machine syncs, and stop servers of the earlier formats."""

import hashlib
import unicodedata
from collections import defaultdict
from functools import cache

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    # A server of format 0001 or 0005 that is still running doesn't check the format, and would go on writing.
    # Each of its writes of time reads this column first, so each now fails.
    op.execute("ALTER TABLE sessions RENAME COLUMN lineage TO lineage_id")
    op.add_column("sessions", sa.Column("pointer", sa.Text))
    op.add_column("sessions", sa.Column("origin_id", sa.Text))
    op.add_column("sessions", sa.Column("in_terminal", sa.Boolean))
    is_a_fork = sa.text("origin_id IS NOT NULL")
    op.create_index(
        "ix_sessions_origin", "sessions", ["origin_id"], sqlite_where=is_a_fork, postgresql_where=is_a_fork
    )
    rebuild_hours()
    for name in ("made_by", "made_as", "undone_by", "purged_session_id"):
        op.add_column("corrections", sa.Column(name, sa.Text))
    add_machines()
    add_editor_time()
    op.add_column("corrections", sa.Column("import_id", sa.Integer))
    op.add_column("corrections", sa.Column("origin", sa.Text))
    op.add_column("corrections", sa.Column("replaced_by_import", sa.Integer))
    op.add_column("corrections", sa.Column("purged_blocks", sa.Text))
    add_agents_to_search()
    pack_requests()


def pack_requests() -> None:
    packs = op.create_table(
        "request_packs",
        sa.Column(
            "session_id", sa.Integer, sa.ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("hour", sa.Integer, primary_key=True),
        sa.Column("witness", sa.SmallInteger, primary_key=True),
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), primary_key=True),
        sa.Column("figures", sa.LargeBinary, nullable=False),
    )
    op.create_index("ix_request_packs_hour", "request_packs", ["hour", "session_id"])
    connection = op.get_bind()
    of_sessions = sa.text("""
        SELECT person, session_id, witness, model_id, requests.key, minute,
            input, cache_read, cache_write, cache_write_1h, output
        FROM requests JOIN sessions ON sessions.key = session_id
        WHERE session_id >= :first AND session_id < :first + 500
    """)
    last = connection.scalar(sa.text("SELECT max(session_id) FROM requests")) or 0
    for first in range(0, last + 1, 500):
        found = defaultdict(list)
        for person, session, witness, model, key, minute, *tokens in connection.execute(
            of_sessions, {"first": first}
        ):
            found[session, minute // 60, witness, model].append((key ^ salt(person), minute, *tokens))
        rows = [
            dict(zip(packs.c.keys(), (*place, msgspec.msgpack.encode(requests)), strict=True))
            for place, requests in found.items()
        ]
        if rows:
            connection.execute(packs.insert(), rows)
    op.drop_table("requests")


@cache
def salt(person: str) -> int:
    """What the table `requests` had mixed into each of a person's keys."""
    return int(hashlib.blake2b(msgspec.json.encode(person), digest_size=16).hexdigest()[:15], 16)


def add_agents_to_search() -> None:
    connection = op.get_bind()
    append = sa.text("""
        UPDATE session_search SET text = text || :line
        WHERE session_id IN (SELECT key FROM sessions WHERE agent = :agent)
    """)
    for agent in connection.scalars(sa.text("SELECT DISTINCT agent FROM sessions")).all():
        connection.execute(append, {"agent": agent, "line": fold(f"\n{agent}")})


def fold(text: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return folded.replace("i\u0307", "i").replace("\u0131", "i")


def add_editor_time() -> None:
    op.create_table(
        "editor_places",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("digest", Id, nullable=False, unique=True),
        *(
            sa.Column(name, sa.Text, nullable=False)
            for name in ("person", "machine", "project", "root", "branch")
        ),
        sa.Column("by_heartbeats", sa.Boolean, nullable=False),
    )
    op.create_table(
        "editor_minutes",
        sa.Column("minute", sa.Integer, primary_key=True),
        sa.Column("place_id", sa.Integer, sa.ForeignKey("editor_places.id"), primary_key=True),
        sa.Column("saves", sa.BigInteger, nullable=False),
        sa.Column("labelled", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_editor_minutes_place", "editor_minutes", ["place_id", "minute"])


def rebuild_hours() -> None:
    """Count the minutes that a server of format 0001 wrote to a store of format 0005."""
    op.execute("DELETE FROM activity_hours")
    op.execute("""
        INSERT INTO activity_hours
        SELECT session_id, minute_bucket / 60, context_id, sum(CAST(1 AS bigint) << (minute_bucket % 60))
        FROM session_activity GROUP BY session_id, minute_bucket / 60, context_id
    """)


def add_machines() -> None:
    """Each login with a checkpoint has synced. Its records are trusted from the store's oldest minute on."""
    op.create_table(
        "machines",
        sa.Column("person", Id, primary_key=True),
        sa.Column("machine", Id, primary_key=True),
        sa.Column("first_sync_at", sa.BigInteger, nullable=False),
        sa.Column("last_sync_at", sa.BigInteger, nullable=False),
        sa.Column("trusted_from", sa.Integer),
        sa.Column("blind_spots", sa.Text, nullable=False),
    )
    op.execute("""
        INSERT INTO machines
        SELECT person, machine, finished_at, finished_at,
            (SELECT min(minute_bucket) FROM session_activity), '{}'
        FROM (SELECT DISTINCT person, machine FROM checkpoints) AS logins, job_runs
        WHERE job = 'sync'
    """)
