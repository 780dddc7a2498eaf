"""The Litestar app."""

import pkgutil
from functools import cache
from importlib import import_module

from litestar import Litestar
from litestar.config.cors import CORSConfig

from minutebook.server import failures, openapi, routes, static_files
from minutebook.server.access import guard
from minutebook.server.bodies import MAX_BODY, JsonRequest
from minutebook.server.service import DEPENDENCIES
from minutebook.timeline.minute_sets import MinuteSet


@cache
def routed_app(allowed_origins: tuple[str, ...]) -> Litestar:
    """The routes. They hold no state, so every service in a process shares them. `Edge` goes in front."""
    names = [module.name for module in pkgutil.iter_modules(routes.__path__)]
    routers = [import_module(f"{routes.__name__}.{name}").router for name in names]
    return Litestar(
        route_handlers=[static_files.router, *routers],
        dependencies=DEPENDENCIES,
        cors_config=_for_other_pages(allowed_origins) if allowed_origins else None,
        guards=[guard.guard],
        request_class=JsonRequest,
        request_max_body_size=MAX_BODY,
        exception_handlers={Exception: failures.respond},
        openapi_config=openapi.config(),
        type_encoders={MinuteSet: MinuteSet.spans},
        logging_config=None,
    )


def _for_other_pages(origins: tuple[str, ...]) -> CORSConfig:
    exposed = ["Content-Disposition", "ETag", "Minutebook-Notice", "Retry-After"]
    return CORSConfig(allow_origins=list(origins), expose_headers=exposed)
