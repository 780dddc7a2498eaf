"""Keep the totals of swept days, why a backup failed, statements' defaults and people's former names."""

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
    add_sweeps()
    note_earlier_defaults()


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
