"""The OpenAPI document. Litestar's pages for reading it are left out, since they load from other sites."""

import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from litestar import MediaType, Request, Router
from litestar.connection import ASGIConnection
from litestar.exceptions import NotFoundException
from litestar.handlers import BaseRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from msgspec import UNSET, Struct, structs

from minutebook import __version__
from minutebook.calls.describing import Access

_FAILURE = {
    "description": "A failure: a sentence that names the cause, and a code.",
    "content": {
        "application/json": {
            "schema": {
                "type": "object",
                "properties": {"error": {"type": "string"}, "code": {"type": "string"}},
                "required": ["error", "code"],
            }
        }
    },
}


class _Document(JsonRenderPlugin):
    """Adds what the handlers' types don't show."""

    def render(self, request: Request[Any, Any, Any], openapi_schema: dict[str, Any]) -> bytes:
        schema = deepcopy(openapi_schema)
        schema["components"]["responses"] = {"Failure": _FAILURE}
        failure = {"$ref": "#/components/responses/Failure"}
        for path in schema["paths"].values():
            for operation in path.values():
                operation["responses"].pop("400", None)
                operation["responses"].update({"4XX": failure, "503": failure})
        for report in ("timesheet", "usage"):
            answer = schema["paths"][f"/reports/{report}"]["get"]["responses"]["200"]
            answer["content"]["text/csv"] = {"schema": {"type": "string"}}
        statement = schema["paths"]["/statements/{statement_id}"]["get"]["responses"]["200"]
        statement["content"] |= {kind: {"schema": {"type": "string"}} for kind in ("text/csv", "text/html")}
        _say_what_answers_have(schema)
        return super().render(request, schema)


def _say_what_answers_have(document: dict[str, Any]) -> None:
    """Require the fields that an answer always has. Litestar takes any with a default for optional."""
    schemas = document["components"]["schemas"]
    bodies = [
        operation.get("requestBody") for path in document["paths"].values() for operation in path.values()
    ]
    in_requests = set(_named_in(bodies, schemas))
    for struct in _subclasses(Struct):
        schema = schemas.get(struct.__name__, {})
        fields = schema.get("properties", {})
        is_answer = struct.__name__ not in in_requests and tuple(fields) == struct.__struct_encode_fields__
        if is_answer and not struct.__struct_config__.omit_defaults:
            schema["required"] = sorted(
                field.encode_name for field in structs.fields(struct) if field.default is not UNSET
            )


def _named_in(part: object, schemas: dict[str, Any]) -> Iterator[str]:
    for name in re.findall(r"#/components/schemas/(\w+)", str(part)):
        yield name
        yield from _named_in(schemas[name], schemas)


def _subclasses(base: type[Struct]) -> Iterator[type[Struct]]:
    for struct in base.__subclasses__():
        yield struct
        yield from _subclasses(struct)


async def _only_the_document(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
    # Litestar would answer the other paths here with an HTML page.
    if connection.scope["path"] != "/schema/openapi.json":
        raise NotFoundException


def config() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="Minutebook",
        version=__version__,
        use_handler_docstrings=True,
        components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
        security=[{}, {"token": []}],
        render_plugins=[_Document(media_type=MediaType.JSON)],
        openapi_router=Router(
            "/schema",
            route_handlers=[],
            guards=[_only_the_document],
            include_in_schema=False,
            opt={"access": Access.MEMBERS},
        ),
    )
