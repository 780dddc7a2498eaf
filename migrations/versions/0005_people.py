"""Keep tokens and whose each checkpoint and group is, and the minutes by hour for reports."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("hash", Id, nullable=False, unique=True),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("revoked_at", sa.BigInteger),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_sessions_person", "sessions", ["person", "shelf", sa.text("updated_at DESC"), "id"])
    op.create_index("ix_sessions_person_created", "sessions", ["person", "shelf", "key"])
    op.create_index("ix_sessions_project", "sessions", ["project", "person"])
    with op.batch_alter_table("session_groups") as groups:
        groups.add_column(sa.Column("person", sa.Text, nullable=False, server_default=""))
        groups.drop_constraint("uq_session_groups_workspace_id")
        groups.create_unique_constraint(
            "uq_session_groups_workspace_id", ["workspace_id", "folded_name", "person"]
        )
    give_checkpoints_a_person()
    add_hours()


def give_checkpoints_a_person() -> None:
    """That of its session. One that names none goes to whoever has most sessions on its machine."""
    with op.batch_alter_table("checkpoints") as checkpoints:
        checkpoints.add_column(sa.Column("person", Id, nullable=False, server_default="me"))
        checkpoints.drop_constraint("pk_checkpoints")
        checkpoints.create_primary_key("pk_checkpoints", ["machine", "digest", "person"])
    connection = op.get_bind()
    most_last = "SELECT machine, person FROM sessions GROUP BY machine, person ORDER BY count(*), person"
    usual = {row.machine: row.person for row in connection.execute(sa.text(most_last))}
    update = sa.text("""
        UPDATE checkpoints
        SET person = coalesce((SELECT person FROM sessions WHERE id = checkpoints.session_id), :person)
        WHERE machine = :machine
    """)
    for machine, person in usual.items():
        connection.execute(update, {"machine": machine, "person": person})


def add_hours() -> None:
    op.create_table(
        "activity_hours",
        sa.Column(
            "session_id", sa.Integer, sa.ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("hour", sa.Integer, primary_key=True),
        sa.Column("context_id", sa.Integer, sa.ForeignKey("contexts.id"), primary_key=True),
        sa.Column("minutes", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.drop_index("ix_session_activity_minute", "session_activity")
    op.execute("""
        INSERT INTO activity_hours
        SELECT session_id, minute_bucket / 60, context_id, sum(CAST(1 AS bigint) << (minute_bucket % 60))
        FROM session_activity GROUP BY session_id, minute_bucket / 60, context_id
    """)
    op.create_index(
        "ix_activity_hours_hour", "activity_hours", ["hour", "session_id", "context_id", "minutes"]
    )
