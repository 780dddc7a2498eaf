"""What an agent's machine sends to a store or a server. None of it holds a conversation's text."""

from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

from minutebook.common.ids import digest
from minutebook.common.values import (
    MAX_BIG_INTEGER,
    MAX_INTEGER,
    MAX_PATH,
    Name,
    PathText,
    Percent,
    ShortName,
    SourceType,
    Text,
    TitleRank,
    WindowMinutes,
)
from minutebook.errors import Conflict
from minutebook.protocol import Outcome

EpochMs = Annotated[int, Meta(ge=0, le=2**47)]

Kind = Literal[
    "open",  # the agent has the session open
    "start",  # a turn began, or goes on
    "busy",  # the agent says that it is working, which also means that it isn't waiting
    "tool",  # a tool ran, so whoever called it isn't waiting
    "permission",
    "question",
    "end",  # a turn ended
    "idle",  # the agent says that no turn is running
    "close",  # the session is over; cleanly if the outcome is "completed"
]


class Signal(Struct, omit_defaults=True, gc=False):
    """One piece of news about a live session.

    `at` is by the clock of the agent's machine. Without a `cwd`, a signal never makes a session live.
    """

    session_id: Name
    agent: ShortName
    kind: Kind
    at: EpochMs
    turn_id: Name | None = None
    cwd: PathText | None = None
    outcome: Outcome = "completed"
    subagent: Name | None = None
    tool: Name | None = None
    # When this state began, if that was before `at`.
    since: EpochMs | None = None
    # On a wait for permission: this source won't see the approval, but only the tool's end.
    misses_approval: bool = False
    # On a turn's end: a subagent works on in the background.
    leaves_work: bool = False


class KnownSession(Struct):
    """All that the hooks last said of a session, oldest first. It is sent again and again."""

    signals: Annotated[list[Signal], Meta(min_length=1)]
    # Whether its process was just seen.
    is_alive: bool = False


# Rises with any change to these types. A collector and its server must have the same.
FORMAT = 5
MAX_UNREAD = 20

_Size = Annotated[int, Meta(ge=0, le=MAX_BIG_INTEGER)]
_Minute = Annotated[int, Meta(ge=-(2**40), le=2**40)]
_PURGED_PREFIX = "purged:"

# The first and last instant of work in one minute, and the number of records in it.
Tick = tuple[int, int, Annotated[int, Meta(ge=1, le=MAX_BIG_INTEGER)]]


class WorkInContext(Struct, omit_defaults=True):
    """Minutes that share a context. `project` is a repository's name, or else the same as `root`."""

    project: PathText
    root: PathText
    branch: Text
    # A schedule started it.
    unattended: bool
    ticks: list[Tick]
    # It is a headless run.
    scripted: bool = False
    is_repository: bool = False
    # The folder as the agent spelt it, if that went through a symbolic link.
    alias: PathText | None = None
    # Minutes that have work here too, and began in another context, whose `ticks` have them.
    shared: list[_Minute] = []
    acts: list[_Minute] = []
    running: list[_Minute] = []


_Count = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
_RequestKey = Annotated[int, Meta(ge=0, lt=MAX_BIG_INTEGER)]
# One request to a model: a number that stands for its id, its minute, and then its tokens as in `Tokens`.
RequestFigures = tuple[_RequestKey, _Minute, _Count, _Count, _Count, _Count, _Count]


class ModelRequests(Struct, omit_defaults=True):
    model: Text
    requests: list[RequestFigures]
    # What else sets the price, as in `speed=fast`, with spaces between several.
    conditions: Text = ""


class Title(Struct):
    text: Text
    rank: TitleRank


class Revision(Struct, omit_defaults=True):
    """Says that a file which was read before is still whole, and has been read again from its start."""

    # What an earlier reader took from records that are still there, and that no longer count.
    minutes: list[_Minute] = []
    titles: list[Text] = []


class SessionReport(Struct, omit_defaults=True):
    """What a piece of one transcript says of its session. Without work, it only updates a stored one."""

    id: str
    agent: ShortName
    # Stands for the file, wherever it is moved.
    file_key: Annotated[int, Meta(ge=1, le=MAX_BIG_INTEGER)]
    from_subagent: bool = False
    cwd: PathText | None = None
    project: PathText | None = None
    branch: Text | None = None
    title: Title | None = None
    lineage: Name | None = None
    parent_session_id: Name | None = None
    source_type: SourceType | None = None
    source_id: Text | None = None
    work: list[WorkInContext] = []
    # Where this thread began, if that is in no repository.
    began_in: PathText | None = None
    revision: Revision | None = None
    # With a `revision`, these replace what the session has under the same numbers.
    usage: list[ModelRequests] = []
    # The numbers of requests that an earlier report gave, and that no longer count.
    withdrawn_requests: list[_RequestKey] = []
    # The `VARIABLE=VALUE` that makes the agent find it, if its folder isn't the usual one.
    pointer: PathText | None = None
    # The session whose requests it may have copies of, with other times.
    origin_id: Name | None = None
    # Whether an agent that can edit through an editor ran in a terminal.
    in_terminal: bool = False


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """How far one file has been read. `state` is the reader's own."""

    path: PathText
    size: _Size
    mtime_ns: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    offset: _Size
    fingerprint: Text
    state: Annotated[str, Meta(pattern=r"^[^\x00]*$")]
    # A sink gives 0 for a file that must be read again.
    reader_version: Annotated[int, Meta(ge=0, le=2**15 - 1)] = 0
    # The session that the file is about, if it is just one.
    session_id: Name | None = None
    first_minute: Annotated[int, Meta(ge=0, le=MAX_INTEGER)] | None = None
    # Whether the delivery that brings this checkpoint has the file from its start.
    is_from_start: bool = False


def purged_path(path_digest: str) -> str:
    """What a checkpoint has for a path once its session is purged, since a path names a folder."""
    return _PURGED_PREFIX + path_digest


def path_digest(path: str) -> str:
    if path.startswith(_PURGED_PREFIX):
        return path.removeprefix(_PURGED_PREFIX)
    return digest(path)


def server_too_old(server: str) -> Conflict:
    return Conflict(
        f"{server} is older than this collector, so nothing was sent. Upgrade the server first.",
        "server_too_old",
    )


class Checkpoints(Struct):
    checkpoints: list[Checkpoint]
    format: int


class AgentRetention(Struct):
    """An agent that deletes its transcripts after some days, and the last minute of its oldest one."""

    agent: ShortName
    days: Annotated[int, Meta(ge=1, le=MAX_INTEGER)]
    oldest: _Minute | None = None


class UnreadFile(Struct):
    """A file or folder that couldn't be read, and the minutes whose work it may hold."""

    path: PathText
    error: Text
    agent: ShortName | None
    span: tuple[_Minute, _Minute]
    # More than one if it also stands for those that the list has no room for, and 0 for a file's later spans.
    count: _Count = 1


class Coverage(Struct):
    """What a machine's sync can't vouch for."""

    retention: Annotated[list[AgentRetention], Meta(max_length=100)] = []
    unread: Annotated[list[UnreadFile], Meta(max_length=MAX_UNREAD)] = []


class EditorTime(Struct, omit_defaults=True):
    """A person's instants in an editor. `project` is a repository's name, or else the same as `root`."""

    project: PathText
    # It is empty if the editor didn't tell, and `project` is then what the editor calls it.
    root: Annotated[str, Meta(max_length=MAX_PATH, pattern=r"^[^\x00]*$")]
    branch: Text
    saves: list[_Size] = []
    # Changes that an agent or another extension made. A save close to one isn't the person's.
    labelled: list[_Size] = []
    by_heartbeats: bool = False


class LimitReading(Struct, gc=False):
    """How much of a subscription's window was used at one instant, as the agent itself reported."""

    agent: ShortName
    window_minutes: WindowMinutes
    used_percent: Percent
    resets_at: EpochMs
    seen_at: EpochMs


class Delivery(Struct):
    """What sync sends. It is stored in one transaction, so no checkpoint is ever ahead of its minutes."""

    machine: Name
    person: Name
    sessions: list[SessionReport] = []
    checkpoints: list[Checkpoint] = []
    signals: list[Signal] = []
    completes_sync: bool = False
    # The home folder on that machine, in each of its spellings.
    homes: list[PathText] = []
    # The paths of checkpoints whose files are long gone.
    gone: list[PathText] = []
    known_sessions: list[KnownSession] = []
    # It comes with `completes_sync`.
    coverage: Coverage | None = None
    editor_time: list[EditorTime] = []
    limits: list[LimitReading] = []


class Receipt(Struct):
    """What became of a delivery. `recorded` and `removed` count minutes, and the others dropped records."""

    recorded: int = 0
    skipped_expired: int = 0
    skipped_future: int = 0
    skipped_purged: int = 0
    removed: int = 0
    # Their sessions are another person's.
    skipped_foreign: int = 0
    # Their projects aren't among `shared_projects`, so they stayed on their machine.
    skipped_unshared: int = 0


class Sink(Protocol):
    """Where deliveries go: a store, or a server."""

    async def checkpoints(self, machine: str, person: str) -> list[Checkpoint]: ...

    async def deliver(self, delivery: Delivery) -> Receipt: ...
