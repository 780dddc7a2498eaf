"""Keep clients, corrections and statements."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "clients",
        sa.Column("name", Id, primary_key=True),
        sa.Column("terms", sa.Text, nullable=False),
    )
    op.create_table(
        "corrections",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("person", sa.Text),
        sa.Column("session_id", sa.Integer, sa.ForeignKey("sessions.key", ondelete="CASCADE")),
        sa.Column("project", sa.Text),
        sa.Column("to_project", sa.Text),
        sa.Column("start_minute", sa.Integer),
        sa.Column("end_minute", sa.Integer),
        sa.Column("client", sa.Text),
        sa.Column("date", sa.Date),
        sa.Column("note", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("undone_at", sa.BigInteger),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "statements",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("client", sa.Text, nullable=False),
        sa.Column("start_minute", sa.Integer, nullable=False),
        sa.Column("end_minute", sa.Integer, nullable=False),
        sa.Column("supplements", sa.Integer),
        sa.Column("closed_at", sa.BigInteger, nullable=False),
        sa.Column("voided_at", sa.BigInteger),
        sa.Column("record", sa.Text, nullable=False),
        sa.Column("html", sa.Text, nullable=False),
        sa.Column("csv", sa.Text, nullable=False),
    )
