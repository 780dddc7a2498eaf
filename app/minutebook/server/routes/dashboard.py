"""The dashboard's files, and what it needs to know of the server's settings."""

from datetime import date
from functools import cache
from importlib.resources import files
from urllib.parse import urlencode

from litestar import Response, Router, get
from litestar.params import FromPath
from msgspec import Struct

from minutebook.errors import NotFound
from minutebook.server import guard
from minutebook.server.calls import Call
from minutebook.timeline.period import choose_period

_TYPES = {"html": "text/html", "js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


class Setup(Struct):
    """`calendar` is the feed's relative address, or None if it needs a read token and there is none."""

    timezone: str
    today: date
    now: int
    retention_days: int
    gap_minutes: int
    can_write: bool
    calendar: str | None


@cache
def _files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in files("minutebook.server").joinpath("static").iterdir()}


def _send(name: str) -> Response[bytes]:
    if name not in _files():
        raise NotFound(f"The dashboard has no file {name[:100]!r}.")
    return Response(
        _files()[name], media_type=_TYPES.get(name.rpartition(".")[2], "text/plain"), headers=_HEADERS
    )


@get("/", include_in_schema=False)
async def page() -> Response[bytes]:
    return _send("index.html")


@get("/static/{name:str}", include_in_schema=False)
async def static(name: FromPath[str]) -> Response[bytes]:
    return _send(name)


@get("/dashboard/setup")
async def setup(request: Call) -> Setup:
    """The settings that the dashboard draws by."""
    settings, now = request.service.settings, request.service.clock()
    calendar = None if settings.token else "calendar.ics"
    if settings.read_token:
        calendar = f"calendar.ics?{urlencode({'token': settings.read_token})}"
    zone, can_write = settings.zone(), guard.may_write(settings, dict(request.scope["headers"]))
    today = choose_period(now, zone).last
    return Setup(str(zone), today, now, settings.retention_days, settings.gap_minutes, can_write, calendar)


router = Router("/", tags=["Service"], route_handlers=[page, static, setup])
