"""The dashboard's files."""

from pathlib import Path
from typing import Any

from litestar import Router, get
from litestar.connection import ASGIConnection
from litestar.exceptions import NotFoundException
from litestar.handlers import BaseRouteHandler
from litestar.response import File
from litestar.static_files import create_static_files_router
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from minutebook.calls.describing import Access

_FOLDER = Path(__file__).with_name("static")
_NAMES = {file.relative_to(_FOLDER).as_posix() for file in _FOLDER.rglob("*.*")}
# Python would ask the registry on Windows, which may call a script plain text. A browser then won't run it.
_TYPES = {
    ".js": b"text/javascript; charset=utf-8",
    ".css": b"text/css; charset=utf-8",
    ".svg": b"image/svg+xml",
}
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (b"referrer-policy", b"no-referrer"),
    (b"cache-control", b"no-cache"),
]


def _for_browsers(app: ASGIApp) -> ASGIApp:
    """Add the page's policy, and answer 304 for a file that the browser has. Litestar only makes the ETag."""

    async def middleware(scope: Scope, receive: Receive, send: Send) -> None:
        known_etag = dict(scope["headers"]).get(b"if-none-match")
        is_unchanged = False

        async def answer(message: Message) -> None:
            nonlocal is_unchanged
            if message["type"] == "http.response.start":
                headers = dict([*message["headers"], *_HEADERS])
                if kind := _TYPES.get(Path(scope["path"]).suffix):
                    headers[b"content-type"] = kind
                is_unchanged = known_etag is not None and headers.get(b"etag") == known_etag
                if is_unchanged:
                    message["status"] = 304
                    del headers[b"content-length"]
                message["headers"] = list(headers.items())
            elif message["type"] == "http.response.body" and is_unchanged:
                message["body"] = b""
            await send(message)

        await app(scope, receive, answer)

    return middleware


async def _only_our_files(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
    # Litestar answers 500 for a name that the file system refuses, such as a very long one.
    if connection.scope["path"].removeprefix("/static/") not in _NAMES:
        raise NotFoundException


@get("/")
async def page() -> File:
    return File(
        _FOLDER / "index.html",
        filename="index.html",
        content_disposition_type="inline",
        media_type="text/html",
    )


router = Router(
    "/",
    route_handlers=[page, create_static_files_router("/static", [_FOLDER], guards=[_only_our_files])],
    middleware=[_for_browsers],
    opt={"access": Access.PUBLIC, "takes_any_query": True},
    include_in_schema=False,
)
