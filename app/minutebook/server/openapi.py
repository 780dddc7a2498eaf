"""The OpenAPI document. Litestar's own routes for it are left out, since their pages load from CDNs."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from litestar import Litestar, Router, get
from litestar.openapi import OpenAPIConfig
from litestar.openapi.spec import Components, SecurityScheme

from minutebook import __version__
from minutebook.server.calls import Call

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


def router(described: Sequence[Router]) -> Router:
    @cache
    def document() -> dict[str, Any]:
        config = OpenAPIConfig(
            title="Minutebook",
            version=__version__,
            use_handler_docstrings=True,
            components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
            security=[{}, {"token": []}],
        )
        app = Litestar(described, openapi_config=config, request_class=Call, logging_config=None)
        schema = app.openapi_schema.to_schema()
        schema["components"]["responses"] = {"Failure": _FAILURE}
        failure = {"$ref": "#/components/responses/Failure"}
        for path in schema["paths"].values():
            for operation in path.values():
                operation["responses"].pop("400", None)
                operation["responses"].update({"4XX": failure, "503": failure})
        timesheet = schema["paths"]["/reports/timesheet"]["get"]["responses"]["200"]
        timesheet["content"]["text/csv"] = {"schema": {"type": "string"}}
        return schema

    @get("/openapi.json", sync_to_thread=True)
    def openapi() -> dict[str, Any]:
        return document()

    return Router("/schema", route_handlers=[openapi])
