"""Changes to the catalog: groups, pins, titles, the archive."""

from typing import Annotated, Any
from urllib.parse import unquote

from litestar import Router, delete, get, patch, post
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, JSONBody, SkipValidation
from msgspec import UNSET, Meta, UnsetType

from minutebook.errors import SessionNotFound
from minutebook.live.workspaces import Workspace
from minutebook.protocol import Groups, OneGroup, Organization, Wire
from minutebook.server.calls import Call
from minutebook.server.routes.listing import WORKSPACE_PATHS
from minutebook.store import groups
from minutebook.store.tables import Shelf

Place = NamedDependency[SkipValidation[Workspace]]
AnyPlace = NamedDependency[SkipValidation[Workspace | None]]

_GROUP_CODES = {"name": "invalid_group_name", "color": "invalid_group_color", "order": "invalid_group_order"}
_ORGANIZATION_CODES = dict.fromkeys(["isPinned", "groupId", "color"], "invalid_session_organization")


class GroupChange(Wire):
    name: str | None = None
    color: str | None = None
    order: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None


class OrganizationChange(Wire):
    is_pinned: bool | UnsetType | None = UNSET
    group_id: str | UnsetType | None = UNSET
    color: str | UnsetType | None = UNSET


class Renaming(Wire):
    display_name: str


class SessionIds(Wire):
    session_ids: Annotated[list[str], Meta(min_length=1, max_length=100)]


async def _writable(request: Call, workspace: FromPath[str]) -> Workspace:
    return await request.service.catalog.writable(unquote(workspace))


async def _anywhere() -> Workspace | None:
    return None


@get("/session-groups")
async def list_groups(request: Call, workspace: FromPath[str]) -> Groups:
    """A workspace's groups, in order."""
    catalog = request.service.catalog
    within = catalog.id_of(await catalog.workspace(unquote(workspace)))
    return Groups(await catalog.store.read(groups.within, within), groups.COLORS)


@post("/session-groups", opt={"codes": _GROUP_CODES})
async def create_group(request: Call, place: Place, data: JSONBody[GroupChange]) -> OneGroup:
    """Add a group. It needs a name and a color."""
    service = request.service
    return OneGroup(
        await service.store.write(
            groups.create, place.cwd, data.name or "", data.color or "", service.clock()
        )
    )


@patch("/session-groups/{group_id:str}", opt={"codes": _GROUP_CODES})
async def change_group(
    request: Call, place: Place, group_id: FromPath[str], data: JSONBody[GroupChange]
) -> OneGroup:
    """Rename, recolor or reorder a group."""
    store, now = request.service.store, request.service.clock()
    return OneGroup(
        await store.write(
            groups.change, place.id, group_id, now, name=data.name, color=data.color, order=data.order
        )
    )


@delete("/session-groups/{group_id:str}", status_code=200)
async def delete_group(request: Call, place: Place, group_id: FromPath[str]) -> dict[str, bool]:
    """Remove a group. Its sessions are left ungrouped."""
    return {"deleted": await request.service.store.write(groups.remove, place.id, group_id)}


@patch("/session/{session_id:str}/organization", opt={"codes": _ORGANIZATION_CODES})
async def organize(
    request: Call, place: AnyPlace, session_id: FromPath[str], data: JSONBody[OrganizationChange]
) -> Organization:
    """Pin, group or color a session. Null clears a field."""
    return await request.service.catalog.organize(
        place, session_id, data.is_pinned, data.group_id, data.color
    )


@patch("/session/{session_id:str}/metadata", opt={"codes": {"displayName": "invalid_metadata"}})
async def rename(
    request: Call, place: AnyPlace, session_id: FromPath[str], data: JSONBody[Renaming]
) -> dict[str, str]:
    """Give a session your own title. Without a workspace, this finds only live sessions."""
    if place is None and session_id not in request.service.bridge.entries:
        raise SessionNotFound(session_id, "live session")
    name = await request.service.catalog.rename(place, session_id, data.display_name)
    return {"sessionId": session_id, "displayName": name}


@post("/sessions/archive", status_code=200)
async def archive(request: Call, place: AnyPlace, data: JSONBody[SessionIds]) -> dict[str, list[Any]]:
    """Archive sessions, and close those that are live."""
    return await _shelve(request, place, data, Shelf.ARCHIVED, moved="archived", unmoved="alreadyArchived")


@post("/sessions/unarchive", status_code=200)
async def unarchive(request: Call, place: AnyPlace, data: JSONBody[SessionIds]) -> dict[str, list[Any]]:
    """Bring sessions back from the archive."""
    return await _shelve(request, place, data, Shelf.ACTIVE, moved="unarchived", unmoved="alreadyActive")


@post("/sessions/delete", status_code=200)
async def hide(request: Call, place: AnyPlace, data: JSONBody[SessionIds]) -> dict[str, list[Any]]:
    """Hide sessions until they have new work. Their minutes stay."""
    return await _shelve(request, place, data, Shelf.DELETED, moved="removed")


async def _shelve(
    request: Call, place: Workspace | None, data: SessionIds, shelf: Shelf, **names: str
) -> dict[str, list[Any]]:
    moves = await request.service.catalog.shelve(place, data.session_ids, shelf)
    answer: dict[str, list[Any]] = {
        name: [session_id for session_id, move in moves.items() if move == kind]
        for kind, name in (names | {"missing": "notFound", "untrusted": "errors"}).items()
    }
    answer["errors"] = [
        {"sessionId": each, "error": "Its workspace is untrusted."} for each in answer["errors"]
    ]
    return answer if shelf is Shelf.DELETED else answer | {"resolvedConflicts": []}


_GROUPS = [list_groups, create_group, change_group, delete_group]
_SESSIONS = [organize, rename, archive, unarchive, hide]
_PLURAL, _SINGULAR = WORKSPACE_PATHS

router = Router(
    "/",
    tags=["Catalog"],
    route_handlers=[
        Router(_PLURAL, dependencies={"place": Provide(_writable)}, route_handlers=[*_GROUPS, *_SESSIONS]),
        Router(_SINGULAR, dependencies={"place": Provide(_writable)}, route_handlers=_GROUPS),
        Router("/", dependencies={"place": Provide(_anywhere)}, route_handlers=_SESSIONS),
    ],
)
