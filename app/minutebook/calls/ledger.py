"""The calls on sessions and their minutes, on the catalog, on people and on the store itself."""

from collections.abc import Iterable
from datetime import date, datetime
from itertools import islice
from typing import Annotated, Any, Literal, Required, TypedDict, Unpack

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from minutebook.calls.describing import MEMBERS, Access, Call, CallGroup, Method, Nothing, Steps, given
from minutebook.common.values import Text
from minutebook.models import (
    MAX_EVENTS,
    Activity,
    ActivityResult,
    Actor,
    BackupList,
    CreatedToken,
    EventError,
    EventUsage,
    Evidence,
    HistoryPage,
    NewSession,
    NewToken,
    PersonInfo,
    PersonList,
    PersonName,
    Purged,
    Session,
    Sweep,
    TokenInfo,
    TokenList,
)
from minutebook.models.ledger import Identity, ProjectPurge
from minutebook.models.queries import HistoryRange
from minutebook.protocol import ALL_WORKSPACES, CatalogPage, SessionDetails

Instant = datetime | str


class SessionFields(TypedDict, total=False):
    """The keywords of `start_session`. None leaves one out."""

    id: str | None
    agent: str | None
    machine: str | None
    person: str | None
    project: str | None
    branch: str | None
    title: str | None
    created_at: Instant | None
    parent_session_id: str | None
    source_type: str | None
    source_id: str | None


class SessionId(Struct):
    session_id: str


class SessionChange(SessionId, kw_only=True):
    title: Text | UnsetType | None = UNSET
    """Your own title, which beats the transcript's. Null brings that back."""
    branch: Text | UnsetType | None = UNSET


class Heartbeat(SessionId):
    at: str | None = None
    """When it was alive. By default, now."""


class Ending(SessionId):
    ended_at: str | None = None
    """When it ended. By default, now."""


class ActivityPost(SessionId):
    activity: Activity


class SessionPurge(Struct, forbid_unknown_fields=True):
    session_ids: Annotated[list[str], Meta(min_length=1)]


def _new_session(cwd: str, **fields: Unpack[SessionFields]) -> NewSession:
    return NewSession(cwd, **given(**fields))


def _session_change(session_id: str, *, title: str | None = None, branch: str | None = None) -> SessionChange:
    return SessionChange(session_id, **given(title=title, branch=branch))


def _heartbeat(session_id: str, at: Instant | None = None) -> Heartbeat:
    return Heartbeat(session_id, msgspec.to_builtins(at))


def _ending(session_id: str, ended_at: Instant | None = None) -> Ending:
    return Ending(session_id, msgspec.to_builtins(ended_at))


def _sessions_to_purge(session_id: str, *more: str) -> SessionPurge:
    return SessionPurge([session_id, *more])


class LedgerCalls(CallGroup):
    _module, _tag = "sessions", "Ledger"

    start_session = Call(
        "POST /sessions",
        _new_session,
        Session,
        "Start a session, or reopen a known one.",
        MEMBERS,
        status=201,
        conflicts="session_id_conflict",
    )
    post_events = Call(
        "POST /sessions/{session_id}/activity",
        ActivityPost,
        ActivityResult,
        "Record the minutes of up to 50,000 events. Posting them again adds nothing.",
        MEMBERS,
    )
    history_page = Call(
        "GET /sessions/history",
        HistoryRange,
        HistoryPage,
        "Work blocks by day, project and person, newest day first.",
        MEMBERS,
    )
    history = history_page.paged(lambda page: page.entries)
    session = Call(
        "GET /sessions/{session_id}",
        SessionId,
        Session,
        "A session, with its clocks and its status.",
        MEMBERS,
    )
    activity = Call(
        "GET /sessions/{session_id}/activity", SessionId, Evidence, "A session's minutes and blocks.", MEMBERS
    )
    update_session = Call(
        "PATCH /sessions/{session_id}",
        _session_change,
        Session,
        "Change a session's title or branch. This counts as a heartbeat.",
        MEMBERS,
    )
    heartbeat = Call(
        "POST /sessions/{session_id}/heartbeat",
        _heartbeat,
        Session,
        "Say that a session is alive. This records no work.",
        MEMBERS,
    )
    end_session = Call(
        "POST /sessions/{session_id}/end",
        _ending,
        Session,
        "End a session. A repeat changes nothing.",
        MEMBERS,
    )
    purge_session = Call(
        "POST /sessions/{session_id}/purge",
        SessionId,
        Purged,
        "Erase a session and its minutes for good.",
        MEMBERS,
    )
    purge = Call(
        "POST /purge",
        _sessions_to_purge,
        Purged,
        "Erase all of these sessions for good, or none, and count their minutes.",
        MEMBERS,
    ).then(lambda purged: purged.deleted)

    @Method
    @staticmethod
    def post_activity(
        session_id: str,
        times: Iterable[Instant | tuple[Instant, EventUsage]],
        source: str | None = None,
        *,
        by: Actor | None = None,
        unattended: bool = False,
    ) -> Steps[ActivityResult]:
        """Record work at these times, in as many posts as that takes. A datetime needs a time zone.

        A time may come in a pair with a request's tokens. `by` says whether they are a person's acts or a
        machine's work. Only acts count as your own time. `unattended` is for a bot's or a schedule's work.
        """
        pairs = (time if isinstance(time, tuple) else (time, None) for time in times)
        events = (given(ts=time, by=by, usage=usage) for time, usage in pairs)
        total = ActivityResult()
        sent = 0
        while True:
            batch: list[Any] = list(islice(events, MAX_EVENTS))
            activity = Activity(batch, unattended=unattended, **given(source=source))
            result = yield from LedgerCalls.post_events.request(ActivityPost(session_id, activity))
            result.errors = [EventError(sent + error.index, error.error) for error in result.errors]
            for name in result.__struct_fields__:
                setattr(total, name, getattr(total, name) + getattr(result, name))
            sent += len(batch)
            if len(batch) < MAX_EVENTS:
                return total


class CatalogFilter(TypedDict, total=False):
    """The filters of the catalog. None leaves one out."""

    group: str | None
    """all, pinned, ungrouped or a group's id."""
    source_type: str | None
    """Only those that such a source began."""
    source_id: str | None
    """With `sourceType`, only those of that source."""
    parent_session_id: str | None
    """Only this session's children."""
    agent: str | None
    """Only this agent."""
    person: str | None
    """Only this person."""
    live: bool | None
    """Only the sessions that are live."""
    order: Literal["activity", "created"] | None
    """`activity` by default."""
    q: str | None
    """Words in the title, project, branches or id, in any case."""
    project: str | None
    """Only this project."""
    first: date | None
    """Only those that worked on or after this day."""
    last: date | None
    """Only those that worked on or before this day."""
    tz: str | None
    cursor: str | None


class CatalogQuery(CatalogFilter, total=False):
    workspace: Required[str]
    size: int | None
    """20 by default, and kept within 1 to 100."""
    archive_state: Literal["active", "archived"] | None
    """`active` by default."""
    view: Literal["organized"] | None
    """With pins and groups, the pinned first."""


def _catalog_query(
    workspace: str = ALL_WORKSPACES,
    *,
    size: int = 100,
    archived: bool = False,
    organized: bool = False,
    **filters: Unpack[CatalogFilter],
) -> CatalogQuery:
    # This is Qwen Code's route, which would ignore it.
    if unknown := filters.keys() - CatalogFilter.__annotations__.keys():
        raise TypeError(f"sessions() got an unexpected keyword argument {unknown.pop()!r}")
    return CatalogQuery(
        **filters,
        workspace=workspace,
        size=size,
        archive_state="archived" if archived else None,
        view="organized" if organized or filters.get("group") else None,
    )


class SessionInZone(SessionId, kw_only=True):
    tz: str | None = None


class CatalogCalls(CallGroup):
    _module, _tag = "sessions", "Catalog"

    catalog_page = Call(
        "GET /workspaces/{workspace}/sessions",
        _catalog_query,
        CatalogPage,
        "Stored and live sessions, the most recently active first. A workspace is its folder or its id.",
        MEMBERS,
    )
    sessions = catalog_page.paged(lambda page: page.sessions)
    session_details = Call(
        "GET /session/{session_id}/details",
        SessionInZone,
        SessionDetails,
        "A stored or live session's row, with its branches and its minutes by day.",
        MEMBERS,
    )


class PersonRename(Struct):
    name: str
    """The person's present name."""
    to: PersonName


class TokenId(Struct):
    token_id: int


class OwnName(Struct):
    person: str | None = None
    """The name that the caller's machine has set."""


def _person_rename(name: str, new_name: str) -> PersonRename:
    return PersonRename(name, PersonName(new_name))


class PeopleCalls(CallGroup):
    _module, _tag = "people", "People"

    whoami = Call(
        "GET /whoami", OwnName, Identity, "Whose time the caller's is, and the zone of reports.", MEMBERS
    )
    people = Call(
        "GET /people", Nothing, PersonList, "Those who have work, or a live member's or admin's token."
    ).then(lambda found: found.people)
    rename_person = Call(
        "PATCH /people/{name}",
        _person_rename,
        PersonInfo,
        "Give all that is a person's to another name. If that is known, this merges the two.",
        conflicts="similar_person",
    )
    create_token = Call(
        "POST /tokens",
        NewToken,
        CreatedToken,
        "Make a token. Only this answer has it, since the store keeps just its hash.",
        Access.ADMINS_ALONE,
        status=201,
        conflicts="similar_person former_name",
    )
    tokens = Call(
        "GET /tokens", Nothing, TokenList, "Oldest first, the revoked ones too.", Access.ADMINS_ALONE
    ).then(lambda found: found.tokens)
    revoke_token = Call(
        "DELETE /tokens/{token_id}",
        TokenId,
        TokenInfo,
        "Revoke a token. Its person's sessions stay, and a repeat changes nothing.",
        Access.ADMINS_ALONE,
    )


class StoreCalls(CallGroup):
    _module, _tag = "upkeep", "Store"

    preview_sweep = Call(
        "GET /sweep", Nothing, Sweep, "What the next sweep would delete, and which clients hold it back."
    )
    backups = Call("GET /backups", Nothing, BackupList, "The store's own backups, the newest first.").then(
        lambda found: found.backups
    )
    purge_editor_time = Call(
        "POST /editor-time/purge",
        ProjectPurge,
        Purged,
        "Erase a person's saves and heartbeats in a project for good, and count their minutes.",
        MEMBERS,
    ).then(lambda purged: purged.deleted)
    purge_totals = Call(
        "POST /totals/purge",
        ProjectPurge,
        Purged,
        "Erase a person's totals of a project's swept days for good, and count those days.",
        MEMBERS,
    ).then(lambda purged: purged.deleted)
