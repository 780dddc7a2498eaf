"""Keep the tokens of each request to a model."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "models",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("digest", Id, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("conditions", sa.Text, nullable=False),
    )
    op.create_table(
        "requests",
        sa.Column(
            "session_id", sa.Integer, sa.ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("minute", sa.Integer, primary_key=True),
        sa.Column("key", sa.BigInteger, primary_key=True),
        sa.Column("witness", sa.SmallInteger, nullable=False),
        sa.Column("model_id", sa.Integer, sa.ForeignKey("models.id"), nullable=False),
        sa.Column("input", sa.Integer, nullable=False),
        sa.Column("cache_read", sa.Integer, nullable=False),
        sa.Column("cache_write", sa.Integer, nullable=False),
        sa.Column("cache_write_1h", sa.Integer, nullable=False),
        sa.Column("output", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_requests_key", "requests", ["key"], unique=True)
