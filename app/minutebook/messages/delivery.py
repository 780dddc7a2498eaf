"""What sync hands to a store or a server: ids, metadata and minutes, and no text of a conversation."""

from typing import Annotated, Protocol

from msgspec import Meta, Struct

from minutebook.common.values import Name, PathText, ShortName, SourceType, Text, TitleRank
from minutebook.messages.signals import Signal

_Size = Annotated[int, Meta(ge=0, le=2**62)]

# The first and last instant of work in one minute, and the number of records in it.
Tick = tuple[int, int, Annotated[int, Meta(ge=1, le=2**62)]]


class WorkInContext(Struct):
    """Minutes that share a context."""

    project: PathText
    root: PathText
    branch: Text
    unattended: bool
    ticks: list[Tick]


class Title(Struct):
    text: Text
    rank: TitleRank


class SessionReport(Struct, omit_defaults=True):
    """What a piece of one transcript says of its session. Without work, it only updates a stored one."""

    id: str
    agent: ShortName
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


class Checkpoint(Struct, frozen=True):
    """How far one file has been read. `state` is the reader's own."""

    path: PathText
    size: _Size
    mtime_ns: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
    offset: _Size
    fingerprint: Text
    state: Annotated[str, Meta(pattern=r"^[^\x00]*$")]


class Checkpoints(Struct):
    checkpoints: list[Checkpoint]


class Delivery(Struct):
    """Stored in one transaction, so that no checkpoint is ever ahead of its minutes."""

    machine: Name
    person: Name
    sessions: list[SessionReport] = []
    checkpoints: list[Checkpoint] = []
    signals: list[Signal] = []
    completes_sync: bool = False


class Receipt(Struct):
    """`recorded` counts new minutes; the others count dropped records."""

    recorded: int = 0
    skipped_expired: int = 0
    skipped_future: int = 0
    skipped_purged: int = 0


class Sink(Protocol):
    """Where deliveries go: a store, or a server."""

    async def checkpoints(self, machine: str) -> list[Checkpoint]: ...

    async def deliver(self, delivery: Delivery) -> Receipt: ...
