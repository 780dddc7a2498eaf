"""The Litestar app."""

import pkgutil
from functools import cache
from importlib import import_module

from litestar import Litestar
from litestar.config.cors import CORSConfig

from minutebook.server import failures, openapi, routes, static_files
from minutebook.server.access import guard
from minutebook.server.requests import MAX_BODY, JsonRequest


@cache
def routed_app(allowed_origins: tuple[str, ...]) -> Litestar:
    """The routes. They hold no state, so every service in a process shares them. `Edge` goes in front."""
    names = [module.name for module in pkgutil.iter_modules(routes.__path__)]
    routers = [import_module(f"{routes.__name__}.{name}").router for name in names]
    return Litestar(
        route_handlers=[static_files.router, *routers],
        cors_config=_for_other_pages(allowed_origins) if allowed_origins else None,
        middleware=[guard.guarded],
        request_class=JsonRequest,
        request_max_body_size=MAX_BODY,
        exception_handlers={Exception: failures.respond},
        openapi_config=openapi.config(),
        logging_config=None,
    )


def _for_other_pages(origins: tuple[str, ...]) -> CORSConfig:
    exposed = ["Content-Disposition", "ETag", "Minutebook-Notice", "Retry-After"]
    return CORSConfig(allow_origins=list(origins), expose_headers=exposed)
