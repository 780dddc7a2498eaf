"""Who may ask for what. Every request is decided here, before its route runs.

A handler says whom it is open to, as in `@get("/path", access=Access.MEMBERS)`. Any other is for admins.
The guard holds the session and the workspace in a path against the caller. The backend narrows the rest to a
member's own, and `tests/server/access/test_every_route.py` checks that it does.
"""

from urllib.parse import parse_qsl, unquote

from litestar.handlers import BaseRouteHandler
from litestar.params import QueryParameter
from litestar.types import ASGIApp, Receive, Scope, Send

from minutebook.backend.local import Caller
from minutebook.calls.describing import Access
from minutebook.common.text import did_you_mean
from minutebook.errors import Forbidden, InvalidInput, MinutebookError, SessionNotFound
from minutebook.server.service import Service

_READS = frozenset({"GET", "HEAD", "OPTIONS"})


_OPEN_TO = {
    "admin": set(Access),
    "reader": set(Access) - {Access.ADMINS_ALONE},
    "member": set(Access) - {Access.ADMINS_ALONE, Access.ADMINS},
    "calendar": {Access.CALENDARS, Access.PUBLIC},
    "editor": {Access.EDITORS, Access.PUBLIC},
}


def guarded(app: ASGIApp) -> ASGIApp:
    """The guard, as middleware. Litestar's own guards copy the handler for each request."""

    async def admitting(scope: Scope, receive: Receive, send: Send) -> None:
        await _admit(scope, scope["route_handler"])
        await app(scope, receive, send)

    return admitting


async def _admit(scope: Scope, handler: BaseRouteHandler) -> None:
    service: Service = scope["state"]["service"]
    access = handler.opt.get("access", Access.ADMINS)
    if service.settings.needs_token:
        if access is Access.PUBLIC:
            return
        if access is Access.CALENDARS and (offered := _query(scope).get("token")):
            scope["user"] = await service.callers.by_address(offered.encode())

    if member := check_role(scope, access).member:
        if workspace := scope["path_params"].get("workspace"):
            await service.catalog.require_own_workspace(unquote(workspace), member)
        session_id = scope["path_params"].get("session_id")
        if session_id and await service.catalog.owner(session_id) != member:
            raise SessionNotFound(session_id)

    if scope["query_string"] and not handler.opt.get("takes_any_query"):
        _refuse_unknown_parameters(scope, handler, access)


def _query(scope: Scope) -> dict[str, str]:
    return dict(parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True))


def _refuse_unknown_parameters(scope: Scope, handler: BaseRouteHandler, access: Access) -> None:
    """A misspelt filter would change a figure without a word."""
    known = [
        parameter.kwarg_definition.name or name
        for name, parameter in handler.parsed_fn_signature.parameters.items()
        if isinstance(parameter.kwarg_definition, QueryParameter)
    ]
    for name in _query(scope):
        if name not in known and (name, access) != ("token", Access.CALENDARS):
            problem = f"This route has no parameter {name[:100]!r}.{did_you_mean(name, known)}"
            raise InvalidInput(problem, "unknown_parameter", field=name[:100])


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
