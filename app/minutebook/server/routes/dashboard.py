"""What the dashboard needs to know of the server."""

from datetime import date
from urllib.parse import urlencode

from litestar import Router, get
from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.config.settings import Settings
from minutebook.server import guard
from minutebook.server.bodies import JsonRequest
from minutebook.server.service import TheService
from minutebook.timeline.period import choose_period


class KnownAgent(Struct):
    name: str
    label: str
    is_live_without_hooks: bool
    has_hooks: bool


class Setup(Struct):
    """`calendar` is the feed's relative address, or None if it needs a read token and there is none."""

    timezone: str
    today: date
    now: int
    retention_days: int
    gap_minutes: int
    attention_minutes: int
    can_write: bool
    calendar: str | None
    agents: list[KnownAgent]


@get("/dashboard/setup")
async def setup(service: TheService, request: JsonRequest) -> Setup:
    """The settings that the dashboard draws by."""
    settings = service.settings
    zone = settings.zone()
    now = service.clock()
    return Setup(
        timezone=str(zone),
        today=choose_period(now, zone).last,
        now=now,
        retention_days=settings.retention_days,
        gap_minutes=settings.gap_minutes,
        attention_minutes=settings.attention_minutes,
        can_write=guard.may_write(settings, request.scope),
        calendar=_calendar_address(settings),
        agents=[
            KnownAgent(agent.name, agent.label, agent.is_live_without_hooks, agent.hooks is not None)
            for agent in AGENTS.values()
        ],
    )


def _calendar_address(settings: Settings) -> str | None:
    if settings.read_token:
        return f"calendar.ics?{urlencode({'token': settings.read_token})}"
    return None if settings.token else "calendar.ics"


router = Router("/", tags=["Service"], route_handlers=[setup])
