"""Keep what kind each minute was, the folders behind projects, checkpoints' readers, and text to search."""

import hashlib
import unicodedata
from collections import defaultdict
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

OWN_TITLE = 4


def upgrade() -> None:
    add_columns()
    folders, visits = add_tables()
    connection = op.get_bind()
    op.execute(
        "UPDATE sessions SET agent_title = title, agent_title_rank = title_rank "
        f"WHERE title_rank < {OWN_TITLE}"
    )
    fill_folders(connection, folders, visits)
    fill_checkpoint_sessions(connection)
    fill_search_text(connection)
    is_long_lived = sa.text("updated_at - created_at > 86400000")
    op.create_index(
        "ix_sessions_long_lived",
        "sessions",
        [sa.text("updated_at DESC"), "id"],
        sqlite_where=is_long_lived,
        postgresql_where=is_long_lived,
    )


def add_columns() -> None:
    op.add_column("sessions", sa.Column("agent_title", sa.Text))
    op.add_column(
        "sessions", sa.Column("agent_title_rank", sa.SmallInteger, nullable=False, server_default="0")
    )
    op.add_column("sessions", sa.Column("branches", sa.Text, nullable=False, server_default=""))
    op.add_column("purges", sa.Column("later_minutes", sa.Text, nullable=False, server_default=""))
    op.add_column(
        "checkpoints", sa.Column("reader_version", sa.SmallInteger, nullable=False, server_default="0")
    )
    op.add_column("checkpoints", sa.Column("session_id", Id))
    op.add_column("checkpoints", sa.Column("first_minute", sa.Integer))
    op.add_column("checkpoints", sa.Column("expired_before", sa.Integer, nullable=False, server_default="0"))
    op.add_column("job_runs", sa.Column("deleted_before", sa.Integer))


def session_column() -> sa.Column[int]:
    return sa.Column(
        "session_id", sa.Integer, sa.ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True
    )


def add_tables() -> tuple[sa.Table, sa.Table]:
    op.create_table(
        "minute_marks",
        session_column(),
        sa.Column("hour", sa.Integer, primary_key=True),
        sa.Column("file_key", sa.BigInteger, primary_key=True),
        sa.Column("context_id", sa.Integer, sa.ForeignKey("contexts.id"), primary_key=True),
        sa.Column("driver", sa.SmallInteger, primary_key=True),
        sa.Column("worked", sa.BigInteger, nullable=False),
        sa.Column("acts", sa.BigInteger, nullable=False),
        sa.Column("running", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index(
        "ix_minute_marks_hour",
        "minute_marks",
        ["hour", "session_id", "context_id", "driver", "worked", "acts", "running"],
    )
    op.create_table(
        "homes",
        sa.Column("digest", Id, primary_key=True),
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
    )
    folders = op.create_table(
        "folders",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("digest", Id, nullable=False, unique=True),
        sa.Column("login", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("project", sa.Text, nullable=False),
        sa.Column("is_repository", sa.Boolean, nullable=False),
    )
    op.create_index("ix_folders_login", "folders", ["login"])
    visits = op.create_table(
        "folder_visits",
        session_column(),
        sa.Column("folder_id", sa.Integer, sa.ForeignKey("folders.id"), primary_key=True),
        sa.Column("began", sa.Boolean, nullable=False),
        sa.Column("first_minute", sa.Integer, nullable=False),
        sa.Column("last_minute", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_folder_visits_folder", "folder_visits", ["folder_id"])
    return folders, visits


def login(session: Any) -> str:
    return f"{session.person}\n{session.machine}"


# A login, a path, a project, and whether it is a repository.
Folder = tuple[str, str, str, bool]


def fill_folders(connection: sa.Connection, folders: sa.Table, visits: sa.Table) -> None:
    # For each folder and session: whether it began there, and its first and last minute.
    found: dict[Folder, dict[int, tuple[bool, int, int]]] = defaultdict(dict)

    def visit(folder: Folder, session: int, first: int, last: int, began: bool = False) -> None:
        had_begun, had_first, had_last = found[folder].get(session, (began, first, last))
        found[folder][session] = had_begun or began, min(had_first, first), max(had_last, last)

    contexts = {
        row.id: (row.root, row.project, row.witness > 0 and row.project != row.root)
        for row in connection.execute(sa.text("SELECT id, root, project, witness FROM contexts"))
    }
    sessions = {
        row.key: row
        for row in connection.execute(
            sa.text("SELECT key, person, machine, cwd, project, created_at FROM sessions")
        )
    }
    used = connection.execute(
        sa.text("""
            SELECT session_id, context_id, min(minute_bucket), max(minute_bucket)
            FROM session_activity GROUP BY session_id, context_id
        """)
    ).all()
    for key, context_id, first, last in used:
        visit((login(sessions[key]), *contexts[context_id]), key, first, last)

    # A context outlives its minutes, so it still gives the root of a session that was swept.
    roots_by_project = defaultdict(set)
    for root, project, is_repository in contexts.values():
        roots_by_project[project].add((root, project, is_repository))
    with_minutes = {key for key, *_ in used}
    for key, session in sessions.items():
        minute = session.created_at // 60_000
        roots = [each for each in roots_by_project[session.project] if is_within(session.cwd, each[0])]
        if key not in with_minutes:
            for each in roots or [(session.cwd, session.project, False)]:
                visit((login(session), *each), key, minute, minute)
        if session.project == session.cwd:
            visit((login(session), session.cwd, session.cwd, False), key, minute, minute, began=True)

    rows = [
        {
            "digest": digest(folder),
            **dict(zip(("login", "path", "project", "is_repository"), folder, strict=True)),
        }
        for folder in found
    ]
    if not rows:
        return
    connection.execute(folders.insert(), rows)
    ids = {row.digest: row.id for row in connection.execute(sa.select(folders.c.digest, folders.c.id))}
    connection.execute(
        visits.insert(),
        [
            {
                "session_id": key,
                "folder_id": ids[digest(folder)],
                "began": began,
                "first_minute": first,
                "last_minute": last,
            }
            for folder, by_session in found.items()
            for key, (began, first, last) in by_session.items()
        ],
    )


def is_within(folder: str, top: str) -> bool:
    return folder == top or folder.startswith((top + "/", top + "\\"))


def digest(value: object) -> str:
    return hashlib.blake2b(msgspec.json.encode(value), digest_size=16).hexdigest()


class ReaderState(msgspec.Struct):
    session_id: str | None = None


def fill_checkpoint_sessions(connection: sa.Connection) -> None:
    """So that a purge finds the checkpoint of a file that will never be read again."""
    changes = []
    for row in connection.execute(sa.text("SELECT machine, digest, state FROM checkpoints")):
        try:
            session_id = msgspec.json.decode(row.state, type=ReaderState).session_id
        except msgspec.DecodeError:
            continue
        if session_id and session_id.isprintable():
            changes.append({"machine": row.machine, "digest": row.digest, "session_id": session_id})
    if changes:
        update = (
            "UPDATE checkpoints SET session_id = :session_id WHERE machine = :machine AND digest = :digest"
        )
        connection.execute(sa.text(update), changes)


def fill_search_text(connection: sa.Connection) -> None:
    op.create_table(
        "session_search",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column(
            "session_id",
            sa.Integer,
            sa.ForeignKey("sessions.key", ondelete="CASCADE"),
            nullable=False,
            unique=True,
        ),
        sa.Column("text", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    used = defaultdict(list)
    for key, branch in connection.execute(
        sa.text("""
            SELECT session_id, branch FROM session_activity JOIN contexts ON contexts.id = context_id
            GROUP BY session_id, branch ORDER BY min(minute_bucket), branch
        """)
    ):
        used[key].append(branch)
    changes = []
    for row in connection.execute(sa.text("SELECT key, id, title, project, branch FROM sessions")):
        names = [each for each in dict.fromkeys([*used[row.key], row.branch]) if each and each.isprintable()]
        branches = "\n".join(names[-20:])
        text = "\n".join([row.title or "", row.project, branches or row.branch or "", row.id])
        changes.append({"key": row.key, "branches": branches, "text": fold(text)})
    if changes:
        connection.execute(sa.text("UPDATE sessions SET branches = :branches WHERE key = :key"), changes)
        connection.execute(
            sa.text("INSERT INTO session_search (session_id, text) VALUES (:key, :text)"), changes
        )


def fold(text: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return folded.replace("i\u0307", "i").replace("\u0131", "i")
