"""Changes to the catalog: groups, pins, titles, the archive."""

from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import unquote

from litestar import Router, delete, get, patch, post
from litestar.di import NamedDependency, Provide
from litestar.params import FromPath, JSONBody, SkipValidation
from msgspec import UNSET, Meta, UnsetType

from minutebook.calls.describing import Access
from minutebook.common.clock import format_instant
from minutebook.live.workspaces import Workspace
from minutebook.protocol import Group, Groups, OneGroup, Organization, Wire
from minutebook.server.requests import JsonRequest
from minutebook.store.catalog import organizing
from minutebook.store.catalog.organizing import GroupRow, Shelving
from minutebook.store.db.tables import Shelf

TheWorkspace = NamedDependency[SkipValidation[Workspace]]
# None on the routes that find a session in any workspace.
AnyWorkspace = NamedDependency[SkipValidation[Workspace | None]]

_GROUP_CODES = {"name": "invalid_group_name", "color": "invalid_group_color", "order": "invalid_group_order"}
_ORGANIZATION_CODES = dict.fromkeys(["isPinned", "groupId", "color"], "invalid_session_organization")


class GroupChange(Wire):
    name: str | None = None
    """The group's name, which must be unique in its workspace."""
    color: str | None = None
    order: Annotated[int, Meta(ge=0, le=1_000_000)] | None = None
    """Its place among the groups, the lowest first."""


class OrganizationChange(Wire):
    is_pinned: bool | UnsetType | None = UNSET
    group_id: str | UnsetType | None = UNSET
    color: str | UnsetType | None = UNSET


class Renaming(Wire):
    display_name: str
    """The new title. An empty one brings the agent's own back."""


class SessionIds(Wire):
    session_ids: Annotated[list[str], Meta(min_length=1, max_length=100)]


async def _writable(request: JsonRequest, workspace: FromPath[str]) -> Workspace:
    return await request.service.catalog.writable(unquote(workspace))


async def _anywhere() -> Workspace | None:
    return None


@get("/session-groups", access=Access.MEMBERS)
async def list_groups(request: JsonRequest, workspace: FromPath[str]) -> Groups:
    """A workspace's groups, in order."""
    service = request.service
    within = service.catalog.id_of(await service.catalog.workspace(unquote(workspace)))
    rows = await service.store.read(
        organizing.groups_within, within, organizing.groups_seen_by(request.caller.member)
    )
    return Groups([_group(row) for row in rows], organizing.COLORS)


@post("/session-groups", codes=_GROUP_CODES, conflicts="group_name_conflict", access=Access.MEMBERS)
async def create_group(request: JsonRequest, within: TheWorkspace, data: JSONBody[GroupChange]) -> OneGroup:
    """Add a group. It needs a name and a color."""
    service, member = request.service, request.caller.member
    row = await service.store.write(
        organizing.create_group, within.cwd, data.name or "", data.color or "", service.clock(), member
    )
    return OneGroup(_group(row))


@patch(
    "/session-groups/{group_id:str}",
    codes=_GROUP_CODES,
    conflicts="group_name_conflict",
    access=Access.MEMBERS,
)
async def change_group(
    request: JsonRequest,
    within: TheWorkspace,
    group_id: FromPath[str],
    data: JSONBody[GroupChange],
) -> OneGroup:
    """Rename, recolor or reorder a group."""
    service, member = request.service, request.caller.member
    row = await service.store.write(
        organizing.change_group,
        within.id,
        group_id,
        service.clock(),
        member,
        data.name,
        data.color,
        data.order,
    )
    return OneGroup(_group(row))


@delete("/session-groups/{group_id:str}", status_code=200, access=Access.MEMBERS)
async def delete_group(
    request: JsonRequest, within: TheWorkspace, group_id: FromPath[str]
) -> dict[str, bool]:
    """Remove a group. Its sessions are left ungrouped."""
    store, member = request.service.store, request.caller.member
    return {"deleted": await store.write(organizing.remove_group, within.id, group_id, member)}


def _group(row: GroupRow) -> Group:
    return Group(
        id=row.id,
        workspace_cwd=row.workspace_cwd,
        name=row.name,
        color=row.color,
        order=row.position,
        created_at=format_instant(row.created_at),
        updated_at=format_instant(row.updated_at),
        person=row.person or None,
    )


@patch("/session/{session_id:str}/organization", opt={"codes": _ORGANIZATION_CODES}, access=Access.MEMBERS)
async def organize(
    request: JsonRequest,
    within: AnyWorkspace,
    session_id: FromPath[str],
    data: JSONBody[OrganizationChange],
) -> Organization:
    """Pin, group or color a session. Null clears a field."""
    return await request.service.catalog.organize(
        within, session_id, data.is_pinned, data.group_id, data.color, request.caller.member
    )


@patch(
    "/session/{session_id:str}/metadata",
    opt={"codes": {"displayName": "invalid_metadata"}},
    access=Access.MEMBERS,
)
async def rename(
    request: JsonRequest, within: AnyWorkspace, session_id: FromPath[str], data: JSONBody[Renaming]
) -> dict[str, str]:
    """Give a session your own title. Without a workspace, this finds only live sessions."""
    name = await request.service.catalog.rename(within, session_id, data.display_name)
    return {"sessionId": session_id, "displayName": name}


@post("/sessions/archive", status_code=200, access=Access.MEMBERS)
async def archive(
    request: JsonRequest, within: AnyWorkspace, data: JSONBody[SessionIds]
) -> dict[str, list[Any]]:
    """Archive sessions, and close those that are live."""
    results = await request.service.catalog.shelve(
        within, data.session_ids, Shelf.ARCHIVED, request.caller.member
    )
    return _listed(results, moved="archived", unmoved="alreadyArchived") | {"resolvedConflicts": []}


@post("/sessions/unarchive", status_code=200, access=Access.MEMBERS)
async def unarchive(
    request: JsonRequest, within: AnyWorkspace, data: JSONBody[SessionIds]
) -> dict[str, list[Any]]:
    """Bring sessions back from the archive."""
    results = await request.service.catalog.shelve(
        within, data.session_ids, Shelf.ACTIVE, request.caller.member
    )
    return _listed(results, moved="unarchived", unmoved="alreadyActive") | {"resolvedConflicts": []}


@post("/sessions/delete", status_code=200, access=Access.MEMBERS)
async def hide(
    request: JsonRequest, within: AnyWorkspace, data: JSONBody[SessionIds]
) -> dict[str, list[Any]]:
    """Hide sessions until they have new work. Their minutes stay."""
    results = await request.service.catalog.shelve(
        within, data.session_ids, Shelf.DELETED, request.caller.member
    )
    return _listed(results, moved="removed")


def _listed(results: Mapping[str, Shelving], moved: str, unmoved: str | None = None) -> dict[str, list[Any]]:
    """The ids by what became of them, under the protocol's names."""

    def ids(wanted: Shelving) -> list[str]:
        return [session_id for session_id, result in results.items() if result == wanted]

    answer: dict[str, list[Any]] = {moved: ids("moved")}
    if unmoved:
        answer[unmoved] = ids("unmoved")
    answer["notFound"] = ids("missing")
    answer["errors"] = [
        {"sessionId": session_id, "error": "Its workspace is untrusted."} for session_id in ids("untrusted")
    ]
    return answer


_GROUPS = [list_groups, create_group, change_group, delete_group]
_SESSIONS = [organize, rename, archive, unarchive, hide]
_PLURAL, _SINGULAR = "/workspaces/{workspace:str}", "/workspace/{workspace:str}"

router = Router(
    "/",
    tags=["Catalog"],
    opt={"takes_any_query": True},
    route_handlers=[
        Router(_PLURAL, dependencies={"within": Provide(_writable)}, route_handlers=[*_GROUPS, *_SESSIONS]),
        Router(_SINGULAR, dependencies={"within": Provide(_writable)}, route_handlers=_GROUPS),
        Router("/", dependencies={"within": Provide(_anywhere)}, route_handlers=_SESSIONS),
    ],
)
