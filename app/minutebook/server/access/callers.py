"""Tell who is asking, from the token or from the lack of one."""

import base64
import hmac
import secrets
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from urllib.parse import urlsplit

from litestar.types import Scope

from minutebook.backend.local import ADMIN, Caller
from minutebook.backend.people import EDITOR_PREFIX, TRUSTED_SECONDS, token_hash
from minutebook.common.network import is_loopback
from minutebook.common.values import TOKEN_PREFIX
from minutebook.config.settings import Settings
from minutebook.errors import Forbidden, MinutebookError, Unauthorized, Unavailable
from minutebook.server.access.peers import Peers
from minutebook.store import people, tokens
from minutebook.store.db.database import Store
from minutebook.store.tokens import TokenRow

_PROXY_HEADERS = frozenset(
    {b"forwarded", b"via", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip"}
)
_SET_A_TOKEN = "To let others in, set `token` and restart the server."


class Callers:
    def __init__(self, store: Store, settings: Settings, new_names: Mapping[str, str]) -> None:
        self._store = store
        self._settings = settings
        self._new_names = new_names
        self._peers = Peers()
        self.key_for_commands = secrets.token_hex(16)
        # Stored tokens by hash, each with the moment at which the store was asked.
        self._known: dict[str, tuple[TokenRow, float]] = {}

    async def identify(self, scope: Scope) -> Caller | MinutebookError:
        """The caller, or else what to refuse them with."""
        headers = dict(scope["headers"])
        if b"authorization" in headers and _matches(self.key_for_commands, _offered(headers)):
            return Caller("reader", is_own_command=True)
        try:
            if self._settings.needs_token:
                return await self._by_header(_offered(headers))
            _check_not_forwarded(headers)
            _check_local(headers, self._settings.allowed_origins)
            await _check_peer(scope, self._peers)
            return ADMIN
        except MinutebookError as refusal:
            return refusal

    async def _by_header(self, offered: bytes) -> Caller:
        if not offered:
            raise Unauthorized("Send a token, as `Authorization: Bearer TOKEN`.")
        if _matches(self._settings.token, offered):
            return ADMIN
        if _matches(self._settings.read_token, offered):
            return Caller("reader")
        # A server that has only `read_token` is to be read, and no person's token writes there.
        stored = await self._stored(offered) if self._settings.token else None
        if stored is None:
            raise Unauthorized("The token is wrong.")
        if stored.revoked_at is not None:
            raise Unauthorized(
                "The token was revoked. Ask an admin for a new one, and restart any collector with it."
            )
        return await self._holder_of(stored)

    async def by_address(self, offered: bytes) -> Caller:
        """The caller behind a token in the address. An address gets passed around, so it can't write."""
        if _matches(self._settings.read_token, offered):
            return Caller("reader")
        stored = await self._stored(offered)
        if stored is None or stored.revoked_at is not None or stored.role != "calendar":
            raise Unauthorized("`?token=` takes a calendar token or the read token, and no other.")
        return await self._holder_of(stored)

    async def _holder_of(self, token: TokenRow) -> Caller:
        if token.role == "calendar":
            # Someone who works alone is likely to be `me`, and to make this token under their real name.
            names = (await self._store.read(people.overview)).names
            return Caller(token.role, names[0] if len(names) == 1 else token.person)
        return Caller(token.role, token.person, self._new_names)

    async def _stored(self, offered: bytes) -> TokenRow | None:
        """A person's token, which may be revoked."""
        if not offered.startswith((TOKEN_PREFIX.encode(), EDITOR_PREFIX.encode())):
            return None
        hashed = token_hash(offered)
        now = time.monotonic()
        known, asked_at = self._known.get(hashed, (None, 0.0))
        if known and now < asked_at + TRUSTED_SECONDS:
            return known
        try:
            known = await self._store.read(tokens.by_hash, hashed)
        except Unavailable as error:
            # Live state goes on while the store fails, for those who are known.
            if known is None:
                raise Unavailable("The store fails, so the token can't be checked.", error.code) from error
        if known:
            self._known[hashed] = known, now
        return known


def _offered(headers: dict[bytes, bytes]) -> bytes:
    """A bearer token, or an editor's key, which WakaTime's client sends as `Basic`."""
    scheme, _, offered = headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            # Its older releases take a key only without the prefix.
            prefix = EDITOR_PREFIX.encode()
            return prefix + base64.b64decode(offered).removesuffix(b":").removeprefix(prefix)
    return offered.strip() if scheme.lower() == b"bearer" else b""


def _matches(token: str | None, offered: bytes) -> bool:
    return bool(token and hmac.compare_digest(token.encode(), offered))


def _check_not_forwarded(headers: dict[bytes, bytes]) -> None:
    if not _PROXY_HEADERS.isdisjoint(headers):
        raise Forbidden(
            f"This server has no token, so it takes no request through a proxy. {_SET_A_TOKEN}", "needs_token"
        )


async def _check_peer(scope: Scope, peers: Peers) -> None:
    client, server = scope["client"], scope["server"]
    # A socket file names no client. Anybody may write to uvicorn's, and a proxy is the likeliest to.
    if not (client and is_loopback(client[0])):
        raise Forbidden(
            f"This server has no token, so it is for its own machine. {_SET_A_TOKEN}", "needs_token"
        )

    # Without a port, the call comes from within this process.
    if server and server[1] and not await peers.is_owner(client, (server[0], server[1])):
        raise Forbidden(
            f"This server has no token, so it is only for the user who runs it. {_SET_A_TOKEN}",
            "another_user",
        )


def _check_local(headers: dict[bytes, bytes], allowed_origins: tuple[str, ...]) -> None:
    # A page can point its own name at 127.0.0.1, or post across origins. These two headers give it away.
    host = headers.get(b"host", b"localhost")
    origin = headers.get(b"origin")
    if not _is_local(b"//" + host):
        raise Forbidden(
            "Without a token, the Host header must name this machine's loopback.", "forbidden_host"
        )
    if origin is None or origin.lower() == b"http://" + host.lower():
        return
    if origin.decode("latin-1") not in allowed_origins:
        raise Forbidden(
            "Without a token, the Origin header must be this server's own, or one in `allowed_origins`.",
            "forbidden_origin",
        )


@lru_cache(maxsize=64)
def _is_local(url: bytes) -> bool:
    try:
        return b"@" not in url and is_loopback(urlsplit(url.decode()).hostname or "")
    except ValueError:
        return False
