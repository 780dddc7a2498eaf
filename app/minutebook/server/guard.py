"""Who may ask: tokens, or without them, only this machine and no foreign web page."""

import hmac
from functools import lru_cache
from urllib.parse import parse_qsl, urlsplit

from minutebook.errors import Forbidden, Unauthorized
from minutebook.settings import Settings
from minutebook.values import is_loopback

_READS = frozenset({"GET", "HEAD", "OPTIONS"})


def check(settings: Settings, method: str, path: str, headers: dict[bytes, bytes], query: bytes) -> None:
    if not (settings.token or settings.read_token):
        _check_local(headers)
    elif path == "/calendar.ics" and (offered := dict(parse_qsl(query.decode("latin-1"))).get("token")):
        # Calendars can't send a header. An address gets passed around, so it must not be able to write.
        if not _matches(settings.read_token, offered.encode()):
            raise Unauthorized("`?token=` takes the read token, and no other.")
    elif not (path in ("/", "/health") or path.startswith("/static/")):
        _check_token(settings, method, _bearer(headers))


def may_write(settings: Settings, headers: dict[bytes, bytes]) -> bool:
    return not (settings.token or settings.read_token) or _matches(settings.token, _bearer(headers))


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
    host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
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
