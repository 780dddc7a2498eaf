"""The app factory."""

from litestar import Litestar
from litestar.datastructures import State
from litestar.di import Provide

from minutebook.server import background, edge, failures, guard, openapi, static_files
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
from minutebook.server.service import Service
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


def create_app(service: Service) -> Litestar:
    async def provide_service() -> Service:
        return service

    app = Litestar(
        route_handlers=[static_files.router, *(module.router for module in _ROUTE_MODULES)],
        dependencies={"service": Provide(provide_service)},
        guards=[guard.guard],
        state=State({"service": service}, deep_copy=False),
        lifespan=[lambda _: background.running(service)],
        request_class=JsonRequest,
        request_max_body_size=MAX_BODY,
        exception_handlers={Exception: failures.respond},
        openapi_config=openapi.config(),
        type_encoders={MinuteSet: MinuteSet.spans},
        logging_config=None,
    )
    app.asgi_handler = edge.Edge(app.asgi_handler, service)
    return app
