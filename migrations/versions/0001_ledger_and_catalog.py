"""Create the ledger and the catalog."""

from collections.abc import Sequence

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "workspaces",
        sa.Column("id", Id, primary_key=True),
        sa.Column("cwd", sa.Text, nullable=False),
        sa.Column("revision", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "session_groups",
        sa.Column("id", Id, primary_key=True),
        sa.Column("workspace_id", Id, sa.ForeignKey("workspaces.id"), nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("folded_name", sa.Text, nullable=False),
        sa.Column("color", sa.Text, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.UniqueConstraint("workspace_id", "folded_name"),
    )
    op.create_table(
        "sessions",
        sa.Column("key", sa.Integer, primary_key=True),
        sa.Column("id", Id, nullable=False, unique=True),
        sa.Column("workspace_id", Id, sa.ForeignKey("workspaces.id"), nullable=False),
        sa.Column("cwd", sa.Text, nullable=False),
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("machine", sa.Text, nullable=False),
        sa.Column("person", sa.Text, nullable=False),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("branch", sa.Text),
        sa.Column("title", sa.Text),
        sa.Column("title_rank", sa.SmallInteger, nullable=False),
        sa.Column("lineage", sa.Text),
        sa.Column("parent_session_id", Id),
        sa.Column("source_type", sa.Text),
        sa.Column("source_id", sa.Text),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("last_heartbeat_at", sa.BigInteger, nullable=False),
        sa.Column("last_activity_at", sa.BigInteger),
        sa.Column("updated_at", sa.BigInteger, nullable=False),
        sa.Column("ended_at", sa.BigInteger),
        sa.Column("had_activity", sa.Boolean, nullable=False),
        sa.Column("shelf", sa.SmallInteger, nullable=False),
        sa.Column("pinned_at", sa.BigInteger),
        sa.Column("group_id", Id, sa.ForeignKey("session_groups.id")),
        sa.Column("color", sa.Text),
        sqlite_autoincrement=True,
    )
    newest = sa.text("updated_at DESC")
    for name, leading, where in (
        ("all", [], None),
        ("workspace", ["workspace_id"], None),
        ("agent", ["agent"], None),
        ("group", ["group_id"], "group_id IS NOT NULL"),
        ("parent", ["parent_session_id"], "parent_session_id IS NOT NULL"),
        ("source_type", ["source_type"], "source_type IS NOT NULL"),
        ("source_id", ["source_id"], "source_id IS NOT NULL"),
    ):
        index(name, [*leading, "shelf", newest, "id"], where)
        index(f"{name}_created", [*leading, "shelf", "key"], where)
    index("pinned", [newest, "id"], "pinned_at IS NOT NULL")
    index("fallback", ["created_at"], "NOT had_activity AND coalesce(last_activity_at, ended_at) IS NOT NULL")
    op.create_table(
        "contexts",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("digest", Id, nullable=False, unique=True),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("root", sa.Text, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("witness", sa.SmallInteger, nullable=False),
        sa.Column("unattended", sa.Boolean, nullable=False),
    )
    op.create_table(
        "session_activity",
        sa.Column(
            "session_id", sa.Integer, sa.ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("minute_bucket", sa.Integer, primary_key=True),
        sa.Column("context_id", sa.Integer, sa.ForeignKey("contexts.id"), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_session_activity_minute", "session_activity", ["minute_bucket", "session_id", "context_id"]
    )
    op.create_table(
        "purges",
        sa.Column("session_id", Id, primary_key=True),
        sa.Column("through_minute", sa.Integer, nullable=False),
    )
    op.create_table(
        "checkpoints",
        sa.Column("machine", Id, primary_key=True),
        sa.Column("digest", Id, primary_key=True),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("mtime_ns", sa.BigInteger, nullable=False),
        sa.Column("offset", sa.BigInteger, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table(
        "job_runs",
        sa.Column("job", Id, primary_key=True),
        sa.Column("finished_at", sa.BigInteger, nullable=False),
    )


def index(name: str, columns: Sequence[str | sa.TextClause], where: str | None = None) -> None:
    condition = None if where is None else sa.text(where)
    op.create_index(
        f"ix_sessions_{name}", "sessions", columns, sqlite_where=condition, postgresql_where=condition
    )
