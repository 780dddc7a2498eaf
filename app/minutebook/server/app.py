"""The Litestar app."""

from functools import cache

from litestar import Litestar

from minutebook.server import failures, openapi, static_files
from minutebook.server.access import guard
from minutebook.server.bodies import MAX_BODY, JsonRequest
from minutebook.server.routes import (
    billing,
    clients,
    corrections,
    dashboard,
    intake,
    listing,
    live,
    organizing,
    reports,
    sessions,
    statements,
    status,
    tokens,
)
from minutebook.server.service import DEPENDENCIES
from minutebook.timeline.minute_sets import MinuteSet

_ROUTE_MODULES = (
    sessions,
    reports,
    billing,
    clients,
    corrections,
    statements,
    listing,
    organizing,
    live,
    intake,
    status,
    dashboard,
    tokens,
)


@cache
def routed_app() -> Litestar:
    """The routes. They hold no state, so every service in a process shares them. `Edge` goes in front."""
    return Litestar(
        route_handlers=[static_files.router, *(module.router for module in _ROUTE_MODULES)],
        dependencies=DEPENDENCIES,
        guards=[guard.guard],
        request_class=JsonRequest,
        request_max_body_size=MAX_BODY,
        exception_handlers={Exception: failures.respond},
        openapi_config=openapi.config(),
        type_encoders={MinuteSet: MinuteSet.spans},
        logging_config=None,
    )
