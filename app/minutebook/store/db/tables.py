"""The schema. Instants are UTC epoch milliseconds, and minutes are UTC epoch minutes."""

from enum import IntEnum
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Date,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    text,
)

from minutebook.common.clock import DAY

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)

# Marks a table that only describes others, or says how far a job got. `copy-to` refuses a target that has
# rows in any table without this mark.
_INCIDENTAL = {"incidental": True}

# Ids are compared byte by byte on both databases, as Python compares them.
_Id = Text().with_variant(Text(collation="C"), "postgresql")


class Shelf(IntEnum):
    """Where the catalog shows a session."""

    ACTIVE = 0
    ARCHIVED = 1
    DELETED = 2


class Witness(IntEnum):
    """Who reported a minute. Only a better witness changes a minute's context."""

    POST = 0
    SUBAGENT = 1
    TRANSCRIPT = 2


class Driver(IntEnum):
    """What set some work going."""

    PERSON = 0
    SCHEDULE = 1
    # A headless run, which the setting `scripted_runs` judges.
    SCRIPT = 2
    # A post that doesn't say, of a minute that was stored already. Before format 0007, of any minute.
    UNKNOWN = 3
    # A post that doesn't say, of a new minute. It is an agent's work, until something tells better.
    UNSAID = 4


# The `file_key` of posted minutes.
POSTED = 0

workspaces = Table(
    "workspaces",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("cwd", Text, nullable=False),
    # Rises with every catalog change, so that other processes notice.
    Column("revision", BigInteger, nullable=False),
    info=_INCIDENTAL,
)

groups = Table(
    "session_groups",
    metadata,
    Column("id", _Id, primary_key=True),
    Column("workspace_id", _Id, ForeignKey("workspaces.id"), nullable=False),
    Column("name", Text, nullable=False),
    Column("folded_name", Text, nullable=False),
    Column("color", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    # Whose it is. It is empty for a group that an admin made, which is everyone's.
    Column("person", Text, nullable=False, server_default=""),
    UniqueConstraint("workspace_id", "folded_name", "person"),
)

sessions = Table(
    "sessions",
    metadata,
    # Rises in the order in which sessions are first stored, and is never reused.
    Column("key", Integer, primary_key=True),
    Column("id", _Id, nullable=False, unique=True),
    Column("workspace_id", _Id, ForeignKey("workspaces.id"), nullable=False),
    Column("cwd", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("machine", Text, nullable=False),
    Column("person", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("branch", Text),
    Column("title", Text),
    Column("title_rank", SmallInteger, nullable=False),
    Column("lineage_id", Text),
    Column("parent_session_id", _Id),
    Column("source_type", Text),
    Column("source_id", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("last_heartbeat_at", BigInteger, nullable=False),
    Column("last_activity_at", BigInteger),
    Column("updated_at", BigInteger, nullable=False),
    Column("ended_at", BigInteger),
    # Stays set when the minutes expire, so that the session never shows as one flat span.
    Column("had_activity", Boolean, nullable=False),
    Column("shelf", SmallInteger, nullable=False),
    Column("pinned_at", BigInteger),
    Column("group_id", _Id, ForeignKey("session_groups.id")),
    Column("color", Text),
    # The transcript's title, which shows again when the user's own is cleared.
    Column("agent_title", Text),
    Column("agent_title_rank", SmallInteger, nullable=False, server_default="0"),
    # The latest branches that it worked on, one a line.
    Column("branches", Text, nullable=False, server_default=""),
    # The `VARIABLE=VALUE` that makes the agent find it, if its folder isn't the usual one.
    Column("pointer", Text),
    # For a fork: the session whose requests it may have copies of, with other times.
    Column("origin_id", Text),
    # Set if an agent that can edit through an editor is known to have run in a terminal.
    Column("in_terminal", Boolean),
    # Its first minute, once the sweep has taken that.
    Column("first_swept_minute", Integer),
    sqlite_autoincrement=True,
)


def _index(name: str, *columns: ColumnElement[Any], where: str | None = None) -> None:
    condition = None if where is None else text(where)
    Index(f"ix_sessions_{name}", *columns, sqlite_where=condition)


def declare_for_postgresql() -> None:
    """Declare the partial indexes for PostgreSQL too. That imports its dialect, which is slow."""
    for index in sessions.indexes:
        index.dialect_options["postgresql"]["where"] = index.dialect_options["sqlite"]["where"]


def _listing_indexes(name: str, *columns: str, where: str | None = None) -> None:
    """Two indexes that yield one kind of catalog page already in order: by activity, and by creation."""
    leading = [sessions.c[column] for column in (*columns, "shelf")]
    _index(name, *leading, sessions.c.updated_at.desc(), sessions.c.id, where=where)
    _index(f"{name}_created", *leading, sessions.c.key, where=where)


_listing_indexes("all")
_listing_indexes("workspace", "workspace_id")
_listing_indexes("agent", "agent")
_listing_indexes("person", "person")
_listing_indexes("group", "group_id", where="group_id IS NOT NULL")
_listing_indexes("parent", "parent_session_id", where="parent_session_id IS NOT NULL")
_listing_indexes("source_type", "source_type", where="source_type IS NOT NULL")
_listing_indexes("source_id", "source_id", where="source_id IS NOT NULL")
# Without the shelf, or SQLite would see no reason to prefer it to `all`.
_index("pinned", sessions.c.updated_at.desc(), sessions.c.id, where="pinned_at IS NOT NULL")

_index("origin", sessions.c.origin_id, where="origin_id IS NOT NULL")
_index("project", sessions.c.project, sessions.c.person)

# A search by date finds the other sessions from their last work alone.
IS_LONG_LIVED = f"updated_at - created_at > {DAY}"
_index("long_lived", sessions.c.updated_at.desc(), sessions.c.id, where=IS_LONG_LIVED)

FALLS_BACK = "NOT had_activity AND coalesce(last_activity_at, ended_at) IS NOT NULL"
_index("fallback", sessions.c.created_at, where=FALLS_BACK)

# All that a search looks in, folded. A changed text gets a new id, so a server can read only what is new.
search_texts = Table(
    "session_search",
    metadata,
    Column("id", Integer, primary_key=True),
    Column(
        "session_id", Integer, ForeignKey("sessions.key", ondelete="CASCADE"), nullable=False, unique=True
    ),
    Column("text", Text, nullable=False),
    sqlite_autoincrement=True,
)

contexts = Table(
    "contexts",
    metadata,
    Column("id", Integer, primary_key=True),
    # Stands for the other columns, which together are too long for a PostgreSQL index.
    Column("digest", _Id, nullable=False, unique=True),
    Column("project", Text, nullable=False),
    Column("root", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("source", Text, nullable=False),
    Column("witness", SmallInteger, nullable=False),
    Column("unattended", Boolean, nullable=False),
    info=_INCIDENTAL,
)

activity = Table(
    "session_activity",
    metadata,
    Column("session_id", Integer, ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True),
    Column("minute_bucket", Integer, primary_key=True),
    Column("context_id", Integer, ForeignKey("contexts.id"), nullable=False),
    sqlite_with_rowid=False,
)

# The same minutes, with a bit for each minute of an hour. `hours.py` keeps the two tables equal.
hours = Table(
    "activity_hours",
    metadata,
    Column("session_id", Integer, ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True),
    Column("hour", Integer, primary_key=True),
    Column("context_id", Integer, ForeignKey("contexts.id"), primary_key=True),
    Column("minutes", BigInteger, nullable=False),
    # It has every column, so that it alone answers a report.
    Index("ix_activity_hours_hour", "hour", "session_id", "context_id", "minutes"),
    sqlite_with_rowid=False,
)

# What kind each minute was, as each file or post tells it. A minute without a mark is of unknown kind.
# The last three columns have a bit for each minute of the hour. A source only adds bits, so sources can be
# replayed in any order. A better reading first takes back its own file's.
marks = Table(
    "minute_marks",
    metadata,
    Column("session_id", Integer, ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True),
    Column("hour", Integer, primary_key=True),
    Column("file_key", BigInteger, primary_key=True),
    Column("context_id", Integer, ForeignKey("contexts.id"), primary_key=True),
    Column("driver", SmallInteger, primary_key=True),
    Column("worked", BigInteger, nullable=False),
    Column("acts", BigInteger, nullable=False),
    Column("running", BigInteger, nullable=False),
    Index("ix_minute_marks_hour", "hour", "session_id", "context_id", "driver", "worked", "acts", "running"),
    sqlite_with_rowid=False,
)

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    # Stands for the other columns.
    Column("digest", _Id, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    # What else sets the price, as in `speed=fast`.
    Column("conditions", Text, nullable=False),
    info=_INCIDENTAL,
)

# A session's requests of one hour to one model, as one kind of file or post tells them.
request_packs = Table(
    "request_packs",
    metadata,
    Column("session_id", Integer, ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True),
    Column("hour", Integer, primary_key=True),
    Column("witness", SmallInteger, primary_key=True),
    Column("model_id", Integer, ForeignKey("models.id"), primary_key=True),
    # In MessagePack, a list of `RequestFigures`.
    Column("figures", LargeBinary, nullable=False),
    Index("ix_request_packs_hour", "hour", "session_id"),
)

# Every folder that was ever worked in, with each name that it had. The sweep leaves these alone.
folders = Table(
    "folders",
    metadata,
    Column("id", Integer, primary_key=True),
    # Stands for the other columns.
    Column("digest", _Id, nullable=False, unique=True),
    # A person and a machine, as `login_of` writes them.
    Column("login", Text, nullable=False),
    Column("path", Text, nullable=False),
    # A repository's name, the folder that this one is a link to, or the same as `path`.
    Column("project", Text, nullable=False),
    Column("is_repository", Boolean, nullable=False),
    Index("ix_folders_login", "login"),
    info=_INCIDENTAL,
)

# When each session was in each folder.
visits = Table(
    "folder_visits",
    metadata,
    Column("session_id", Integer, ForeignKey("sessions.key", ondelete="CASCADE"), primary_key=True),
    Column("folder_id", Integer, ForeignKey("folders.id"), primary_key=True),
    # The session, or one of its subagents, began there.
    Column("began", Boolean, nullable=False),
    Column("first_minute", Integer, nullable=False),
    Column("last_minute", Integer, nullable=False),
    Index("ix_folder_visits_folder", "folder_id"),
    sqlite_with_rowid=False,
)

homes = Table(
    "homes",
    metadata,
    # Stands for the other columns.
    Column("digest", _Id, primary_key=True),
    Column("login", Text, nullable=False),
    Column("path", Text, nullable=False),
    info=_INCIDENTAL,
)

# Where people worked in an editor. `project` is a repository's name, or else is named on reading.
editor_places = Table(
    "editor_places",
    metadata,
    Column("id", Integer, primary_key=True),
    # Stands for the other columns.
    Column("digest", _Id, nullable=False, unique=True),
    Column("person", Text, nullable=False),
    Column("machine", Text, nullable=False),
    Column("project", Text, nullable=False),
    # It is empty if the editor didn't tell.
    Column("root", Text, nullable=False),
    Column("branch", Text, nullable=False),
    Column("by_heartbeats", Boolean, nullable=False),
    info=_INCIDENTAL,
)

# The last two columns have a bit for each second. Bits are only added, so they can come in any order.
editor_minutes = Table(
    "editor_minutes",
    metadata,
    Column("minute", Integer, primary_key=True),
    Column("place_id", Integer, ForeignKey("editor_places.id"), primary_key=True),
    Column("saves", BigInteger, nullable=False),
    # Changes that an agent or another extension made.
    Column("labelled", BigInteger, nullable=False),
    Index("ix_editor_minutes_place", "place_id", "minute"),
    sqlite_with_rowid=False,
)

purges = Table(
    "purges",
    metadata,
    # Or a key for a person's editor time or totals in one project, which no session's id can be.
    Column("session_id", _Id, primary_key=True),
    Column("through_minute", Integer, nullable=False),
    # The erased minutes that were dated after that, with spaces between them.
    Column("later_minutes", Text, nullable=False, server_default=""),
)

checkpoints = Table(
    "checkpoints",
    metadata,
    Column("machine", _Id, primary_key=True),
    # Stands for the path, which may be too long for a PostgreSQL index.
    Column("digest", _Id, primary_key=True),
    Column("path", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("mtime_ns", BigInteger, nullable=False),
    Column("offset", BigInteger, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("reader_version", SmallInteger, nullable=False, server_default="0"),
    Column("session_id", _Id),
    Column("first_minute", Integer),
    # Retention has taken this file's minutes before this one.
    Column("expired_before", Integer, nullable=False, server_default="0"),
    Column("person", _Id, primary_key=True, server_default="me"),
    # The first minute that was left out as too far ahead. The file is read again once the clock is there.
    Column("ahead_from", Integer),
    info=_INCIDENTAL,
)

# Each person's machines that sync, with what their syncs couldn't see.
machines = Table(
    "machines",
    metadata,
    Column("person", _Id, primary_key=True),
    Column("machine", _Id, primary_key=True),
    Column("first_sync_at", BigInteger, nullable=False),
    Column("last_sync_at", BigInteger, nullable=False),
    # For one that synced before this table was kept: the minute from which its records are taken to be whole.
    Column("trusted_from", Integer),
    # As JSON.
    Column("blind_spots", Text, nullable=False),
    info=_INCIDENTAL,
)

# The latest reading of each window of each person's subscriptions.
limits = Table(
    "limits",
    metadata,
    Column("person", _Id, primary_key=True),
    Column("agent", _Id, primary_key=True),
    Column("window_minutes", Integer, primary_key=True, autoincrement=False),
    Column("used_percent", Double, nullable=False),
    Column("resets_at", BigInteger, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
    info=_INCIDENTAL,
)

job_runs = Table(
    "job_runs",
    metadata,
    Column("job", _Id, primary_key=True),
    Column("finished_at", BigInteger, nullable=False),
    # Why its last run failed, if it did.
    Column("error", Text),
    info=_INCIDENTAL,
)

# How far each person's time has been swept. `SweptTime` explains the columns.
sweeps = Table(
    "sweeps",
    metadata,
    Column("person", _Id, primary_key=True),
    Column("swept_before", Integer, nullable=False),
    Column("kept_from", Integer, nullable=False),
    Column("deleted_before", Integer, nullable=False),
    info=_INCIDENTAL,
)

# What the sweep has kept of a person's day.
day_totals = Table(
    "day_totals",
    metadata,
    Column("start_minute", Integer, primary_key=True),
    Column("person", _Id, primary_key=True),
    Column("end_minute", Integer, nullable=False),
    # A `DayTotals`, as JSON and compressed with zlib.
    Column("record", LargeBinary, nullable=False),
    # In MessagePack, the `Counts` by which the day is known to be whole again.
    Column("counts", LargeBinary, nullable=False),
    # Set once minutes have come for that day which its totals lack.
    Column("is_short", Boolean, nullable=False),
)

clients = Table(
    "clients",
    metadata,
    Column("name", _Id, primary_key=True),
    # As JSON.
    Column("terms", Text, nullable=False),
)

corrections = Table(
    "corrections",
    metadata,
    # Rises in the order in which they were made.
    Column("id", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("person", Text),
    Column("session_id", Integer, ForeignKey("sessions.key", ondelete="CASCADE")),
    Column("project", Text),
    Column("to_project", Text),
    Column("start_minute", Integer),
    Column("end_minute", Integer),
    Column("client", Text),
    Column("date", Date),
    Column("note", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("undone_at", BigInteger),
    # A person, or `admin`. Releases before format 0006 didn't say.
    Column("made_by", Text),
    Column("made_as", Text),
    Column("undone_by", Text),
    # An admin's correction outlives a session that a member purges, and then has its id here.
    Column("purged_session_id", Text),
    # For imported time: the import, what stands for its event or row, and a later import that took it back.
    Column("import_id", Integer),
    Column("origin", Text),
    Column("replaced_by_import", Integer),
    # With `purged_session_id`: that session's `Blocks`, as JSON.
    Column("purged_blocks", Text),
    # For imported time: what stands for its calendar's name, or its table's columns.
    Column("import_source", Text),
    sqlite_autoincrement=True,
)

# A row is never deleted. Only `voided_at` ever changes, and the names of clients and people in a rename.
statements = Table(
    "statements",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("client", Text, nullable=False),
    Column("start_minute", Integer, nullable=False),
    Column("end_minute", Integer, nullable=False),
    Column("supplements", Integer),
    Column("closed_at", BigInteger, nullable=False),
    Column("voided_at", BigInteger),
    # As JSON: its terms, its rows, and the clock time behind them.
    Column("record", Text, nullable=False),
    # The client's copies are kept as they were made, so that no later release changes them.
    Column("html", Text, nullable=False),
    Column("csv", Text, nullable=False),
    # Set for one from before format 0007.
    Column("has_earlier_defaults", Boolean),
)

# What the defaults of format 0007 didn't change in an upgraded store. It is a client that was stored by then,
# or a person's machine whose editors' history was read.
unaffected = Table(
    "unaffected_by_defaults",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("client", Text),
    Column("person", Text),
    Column("machine", Text),
    info=_INCIDENTAL,
)

# Every rename of a person, in order.
renames = Table(
    "renames",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("old", Text, nullable=False),
    Column("new", Text, nullable=False),
    # For a merge: when it revoked the old name's tokens.
    Column("merged_at", BigInteger),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Integer, primary_key=True),
    # The token's SHA-256. The token itself is never stored.
    Column("hash", _Id, nullable=False, unique=True),
    Column("person", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("revoked_at", BigInteger),
    sqlite_autoincrement=True,
)
