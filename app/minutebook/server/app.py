"""The app factory."""

from litestar import Litestar
from litestar.datastructures import State

from minutebook.server import background, edge, failures, openapi
from minutebook.server.calls import MAX_BODY, Call
from minutebook.server.routes import (
    billing,
    dashboard,
    intake,
    listing,
    live,
    organizing,
    reports,
    sessions,
    status,
)
from minutebook.server.service import Service

API = [
    module.router
    for module in (sessions, reports, billing, listing, organizing, live, intake, status, dashboard)
]


def create_app(service: Service) -> Litestar:
    app = Litestar(
        route_handlers=[*API, openapi.router(API)],
        state=State({"service": service}),
        lifespan=[lambda _: background.running(service)],
        request_class=Call,
        request_max_body_size=MAX_BODY,
        exception_handlers={Exception: failures.respond},
        openapi_config=None,
        logging_config=None,
    )
    app.asgi_handler = edge.wrap(app.asgi_handler, service)
    return app
