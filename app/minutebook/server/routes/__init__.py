"""Each module here has a `router`. A handler parses, calls one function and returns."""

from collections.abc import Mapping

from litestar.handlers import HTTPRouteHandler


def handlers_in(module: Mapping[str, object]) -> list[HTTPRouteHandler]:
    """The handlers among a module's `globals()`, so that a new one needs no listing."""
    return [value for value in module.values() if isinstance(value, HTTPRouteHandler)]
