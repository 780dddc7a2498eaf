"""Who may ask: tokens, or without them, only this machine and no foreign web page."""

import hmac
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.types import Scope

from minutebook.common.network import is_loopback
from minutebook.config.settings import Settings
from minutebook.errors import Forbidden, Unauthorized

_READS = frozenset({"GET", "HEAD", "OPTIONS"})


# A route's `opt` may hold one of these. Without one, the route takes a bearer token.
PUBLIC = {"access": "public"}
TOKEN_IN_ADDRESS = {"access": "address"}


async def guard(connection: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
    check(connection.app.state.settings, connection.scope, handler.opt.get("access"))


def check(settings: Settings, scope: Scope, access: str | None = None) -> None:
    headers = dict(scope["headers"])
    if not settings.needs_token:
        _check_local(headers)
    elif access == "address" and (offered := _token_in_address(scope)):
        # An address gets passed around, so it must not be able to write.
        if not _matches(settings.read_token, offered.encode()):
            raise Unauthorized("`?token=` takes the read token, and no other.")
    elif access != "public":
        _check_token(settings, str(scope.get("method", "GET")), _bearer(headers))


def may_write(settings: Settings, scope: Scope) -> bool:
    return not settings.needs_token or _matches(settings.token, _bearer(dict(scope["headers"])))


def may_read(settings: Settings, scope: Scope) -> bool:
    return may_write(settings, scope) or _matches(settings.read_token, _bearer(dict(scope["headers"])))


def _token_in_address(scope: Scope) -> str | None:
    return dict(parse_qsl(scope["query_string"].decode("latin-1"))).get("token")


def _bearer(headers: dict[bytes, bytes]) -> bytes:
    scheme, _, offered = headers.get(b"authorization", b"").partition(b" ")
    return offered.strip() if scheme.lower() == b"bearer" else b""


def _check_token(settings: Settings, method: str, offered: bytes) -> None:
    if _matches(settings.token, offered):
        return
    if not _matches(settings.read_token, offered):
        raise Unauthorized(
            "The token is wrong." if offered else "Send a token, as `Authorization: Bearer TOKEN`."
        )
    if method not in _READS:
        raise Forbidden("The read token can't change anything.", "read_only_token")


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
