"""Who may ask for what. Every request is decided here, before its route runs.

A handler says whom it is open to, as in `@get("/path", access=Access.MEMBERS)`. Any other is for admins.
The guard holds the session and the workspace in a path against the caller. The backend narrows the rest to a
member's own, and `tests/server/access/test_every_route.py` checks that it does.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Any
from urllib.parse import unquote

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.types import Scope

from minutebook.backend.caller import Caller
from minutebook.errors import Forbidden, MinutebookError
from minutebook.server.service import Service, service_of

_READS = frozenset({"GET", "HEAD", "OPTIONS"})


class Access(Enum):
    """Whom a route is open to, besides admins."""

    ADMINS_ALONE = auto()
    # Also the read token, if the route only reads.
    ADMINS = auto()
    MEMBERS = auto()
    # Also calendar tokens. Calendars can't send a header, so the token may be in the address.
    CALENDARS = auto()
    # Members, and editors' keys.
    EDITORS = auto()
    # It needs no token.
    PUBLIC = auto()


_OPEN_TO = {
    "admin": set(Access),
    "reader": set(Access) - {Access.ADMINS_ALONE},
    "member": set(Access) - {Access.ADMINS_ALONE, Access.ADMINS},
    "calendar": {Access.CALENDARS, Access.PUBLIC},
    "editor": {Access.EDITORS, Access.PUBLIC},
}


def access_of(handler: BaseRouteHandler) -> Access:
    access: Access = handler.opt.get("access", Access.ADMINS)
    return access


async def guard(connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
    scope = connection.scope
    service = service_of(scope)
    access = access_of(handler)
    if service.settings.needs_token:
        if access is Access.PUBLIC:
            return
        if access is Access.CALENDARS and (offered := connection.query_params.get("token")):
            scope["user"] = await service.callers.by_address(offered.encode())
    await admit(service, scope, access, scope["path_params"])


async def admit(service: Service, scope: Scope, access: Access, parameters: Mapping[str, str]) -> Caller:
    caller = check_role(scope, access)
    if member := caller.member:
        if workspace := parameters.get("workspace"):
            await service.owners.require_workspace(unquote(workspace), member)
        if session_id := parameters.get("session_id"):
            await service.owners.require_session(session_id, member)
    return caller


def check_role(scope: Scope, access: Access) -> Caller:
    caller: Caller | MinutebookError = scope["user"]
    if isinstance(caller, MinutebookError):
        raise caller
    if caller.role == "reader" and scope.get("method", "GET") not in _READS:
        raise Forbidden("The read token can't change anything.", "read_only_token")
    if access in _OPEN_TO[caller.role]:
        return caller
    if caller.role == "calendar":
        raise Forbidden("A calendar token opens only /calendar.ics.", "calendar_token")
    if caller.role == "editor":
        raise Forbidden("An editor's key opens only /wakatime.", "editor_key")
    raise Forbidden("Only an admin can do this.", "admins_only")


async def is_still_admitted(service: Service, scope: Scope) -> bool:
    """Whether the token of an answer that goes on is still good."""
    return isinstance(await service.callers.identify(scope), Caller)


async def require_still_admitted(service: Service, scope: Scope) -> None:
    """Refuse an answer that was waited for, if its token was revoked meanwhile."""
    caller = await service.callers.identify(scope)
    if isinstance(caller, MinutebookError):
        raise caller
