"""Who may ask for what. Every request is decided here, before its route runs.

A route is for admins, and if it only reads, for the read token too. Members get only those that are listed.
The guard holds the session and the workspace in a path against the caller. A listed route must narrow the
rest by `caller.only`, and `tests/people/test_every_route.py` checks that it does.
"""

import hmac
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.types import Scope

from minutebook.common.network import is_loopback
from minutebook.errors import Forbidden, MinutebookError, Unauthorized
from minutebook.people.callers import Caller
from minutebook.server.service import Service

_READS = frozenset({"GET", "HEAD", "OPTIONS"})
_FEED = "/calendar.ics"
_IN_A_WORKSPACE = re.compile(r"^/workspaces?/\{workspace\}")

# A route with this in its `opt` needs no token.
PUBLIC = {"public": True}

# A route under a workspace is listed without that part of its path.
_FOR_MEMBERS = {
    "GET": """
        /schema/openapi.json /capabilities /notifications /dashboard/setup /dashboard/projects /projects
        /reports/totals /reports/days /reports/heatmap /reports/timeline /reports/calendar /reports/work
        /reports/timesheet /reports/usage /calendar.ics /corrections /sync/checkpoints /session-groups
        /sessions /sessions/history /sessions/live-state
        /sessions/{session_id} /sessions/{session_id}/activity
        /session/{session_id}/details /session/{session_id}/status /session/{session_id}/events
        /session/{session_id}/wait
    """,
    "HEAD": "/calendar.ics",
    "POST": """
        /sync /hooks/{agent} /corrections /corrections/preview /session-groups
        /sessions /sessions/archive /sessions/unarchive /sessions/delete /sessions/{session_id}/activity
        /sessions/{session_id}/heartbeat /sessions/{session_id}/end /sessions/{session_id}/purge
        /session /session/{session_id}/heartbeat /session/{session_id}/detach
    """,
    "PUT": "/session/{session_id}/prompts/{prompt_id} /session/{session_id}/waiting",
    "PATCH": """
        /sessions/{session_id} /session/{session_id}/organization /session/{session_id}/metadata
        /session-groups/{group_id}
    """,
    "DELETE": "/corrections/{correction_id} /session/{session_id} /session-groups/{group_id}",
}
_MEMBER_ROUTES = {(method, route) for method, routes in _FOR_MEMBERS.items() for route in routes.split()}


async def identify(service: Service, scope: Scope) -> Caller | MinutebookError:
    """The caller, or else what to refuse them with."""
    headers = dict(scope["headers"])
    try:
        if not service.settings.needs_token:
            _check_local(headers)
            return Caller("admin")
        # Calendars can't send a header.
        if scope["path"] == _FEED and (offered := _query(scope).get("token")):
            return await _by_address(service, offered.encode())
        return await _by_token(service, _bearer(headers))
    except MinutebookError as refusal:
        return refusal


async def guard(connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
    service: Service = connection.app.state.service
    scope = connection.scope
    if not (handler.opt.get("public") and service.settings.needs_token):
        await admit(service, scope, scope["path_template"], scope["path_params"])


async def admit(service: Service, scope: Scope, route: str, parameters: Mapping[str, str]) -> Caller:
    caller = check_role(scope, route)
    if person := caller.only:
        if workspace := parameters.get("workspace"):
            await service.owners.require_workspace(unquote(workspace), person)
        if session_id := parameters.get("session_id"):
            await service.owners.require_session(session_id, person)
    return caller


def check_role(scope: Scope, route: str | None) -> Caller:
    """`route` is None where the path has none. A stranger may not learn even that."""
    caller: Caller | MinutebookError = scope["user"]
    if isinstance(caller, MinutebookError):
        raise caller
    method = str(scope.get("method", "GET"))
    if caller.role == "reader" and method not in _READS:
        raise Forbidden("The read token can't change anything.", "read_only_token")
    if caller.role == "calendar" and route != _FEED:
        raise Forbidden(f"A calendar token opens only {_FEED}.", "calendar_token")
    if route is not None and not _is_open_to(caller, method, route):
        raise Forbidden("Only an admin can do this.", "admins_only")
    return caller


async def is_still_admitted(service: Service, scope: Scope) -> bool:
    """For an answer that goes on, while its token may be revoked."""
    return isinstance(await identify(service, scope), Caller)


def _is_open_to(caller: Caller, method: str, route: str) -> bool:
    if caller.role == "reader":
        return not route.startswith("/tokens")
    return caller.role == "admin" or (method, _IN_A_WORKSPACE.sub("", route)) in _MEMBER_ROUTES


async def _by_token(service: Service, offered: bytes) -> Caller:
    settings = service.settings
    if not offered:
        raise Unauthorized("Send a token, as `Authorization: Bearer TOKEN`.")
    if _matches(settings.token, offered):
        return Caller("admin")
    if _matches(settings.read_token, offered):
        return Caller("reader")
    stored = await service.tokens.find(offered) if settings.token else None
    if stored is None:
        raise Unauthorized("The token is wrong.")
    if stored.revoked_at is not None:
        raise Unauthorized(
            "The token was revoked. Ask an admin for a new one, and restart any collector with it."
        )
    return Caller(stored.role, stored.person)


async def _by_address(service: Service, offered: bytes) -> Caller:
    """An address gets passed around, so it must not be able to write."""
    if _matches(service.settings.read_token, offered):
        return Caller("reader")
    stored = await service.tokens.find(offered) if service.settings.token else None
    if stored is None or stored.revoked_at is not None or stored.role != "calendar":
        raise Unauthorized("`?token=` takes a calendar token or the read token, and no other.")
    return Caller(stored.role, stored.person)


def _query(scope: Scope) -> dict[str, str]:
    return dict(parse_qsl(scope["query_string"].decode("latin-1")))


def _bearer(headers: dict[bytes, bytes]) -> bytes:
    scheme, _, offered = headers.get(b"authorization", b"").partition(b" ")
    return offered.strip() if scheme.lower() == b"bearer" else b""


def _matches(token: str | None, offered: bytes) -> bool:
    return bool(token and hmac.compare_digest(token.encode(), offered))


def _check_local(headers: dict[bytes, bytes]) -> None:
    # A page can point its own name at 127.0.0.1, or post across origins. These two headers give it away.
    host = headers.get(b"host", b"localhost")
    origin = headers.get(b"origin")
    if not _is_local(b"//" + host):
        raise Forbidden(
            "Without a token, the Host header must name this machine's loopback.", "forbidden_host"
        )
    if origin is not None and origin.lower() != b"http://" + host.lower():
        raise Forbidden("Without a token, the Origin header must be this server's own.", "forbidden_origin")


@lru_cache(maxsize=64)
def _is_local(url: bytes) -> bool:
    try:
        return b"@" not in url and is_loopback(urlsplit(url.decode()).hostname or "")
    except ValueError:
        return False
