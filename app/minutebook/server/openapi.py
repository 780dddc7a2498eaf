"""The OpenAPI document: what Litestar makes from the handlers, with what that doesn't show.

Litestar's pages for reading the document are left out, since they load from other sites.
"""

import inspect
import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from typing import Any

import msgspec
from litestar import Litestar, MediaType, Request, Router
from litestar.connection import ASGIConnection
from litestar.exceptions import NotFoundException
from litestar.handlers import BaseRouteHandler, HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme, Tag
from msgspec import UNSET, Struct, structs

from minutebook import __version__
from minutebook.calls.describing import QUERY_NAMES, Access
from minutebook.models.glossary import meaning_of
from minutebook.models.ledger import Failure

Json = dict[str, Any]

_INTRODUCTION = """\
Minutebook keeps one row for each session and minute in which a coding agent really worked.

To record work, start a session with `POST /sessions`, and post its events to \
`POST /sessions/{session_id}/activity`. Read it back with `GET /sessions/history`.

A server without a token answers only the user who runs it. Otherwise send `Authorization: Bearer TOKEN`. \
Times in requests are ISO 8601 with an offset, and times in answers are UTC."""

# In the order of the document.
_TAGS = {
    "Ledger": "Record when a session worked, and page through the history.",
    "Catalog": "List, search and organize sessions, as an agent's sidebar does.",
    "Live": "See or report who is running or waiting now. It is kept in memory, and records no minute.",
    "Reports": "Add time and tokens up by day, project, ticket or client.",
    "Clients": "Say whose projects are whose, and at what rate.",
    "Corrections": "Add, move, ignore or import time.",
    "Statements": "Freeze a client's days into a bill.",
    "People": "Let a team in, each with a token.",
    "Store": "Retention, backups and erasing.",
    "Agents": "What Minutebook's own hooks and collectors send.",
    "Editors": "WakaTime's protocol, for editors' plugins.",
    "Service": "Health, metrics, and what the dashboard draws by.",
}


@cache
def document_of(app: Litestar) -> Json:
    document: Json = deepcopy(app.openapi_schema.to_schema())
    handlers = {
        (route.path_format, method.lower()): handler
        for route in app.routes
        for handler in getattr(route, "route_handlers", ())
        for method in handler.http_methods
    }
    operations = {
        (path, method): each for path, own in document["paths"].items() for method, each in own.items()
    }

    # Some routes have several paths. Litestar keeps those in a set, so this gives them a lasting order.
    names = Counter[str]()
    for key in sorted(operations, key=lambda key: (-len(key[0]), key)):
        name = handlers[key].handler_name
        names[name] += 1
        operations[key]["operationId"] = name + (f"_{names[name]}" if names[name] > 1 else "")
        operations[key]["summary"] = name.replace("_", " ").capitalize()

    def place(key: tuple[str, str]) -> tuple[int, bool, str, bool, str]:
        """By task, which begins with making something and ends with erasing it."""
        path, method = key
        return list(_TAGS).index(operations[key]["tags"][0]), "purge" in path, path, method != "post", method

    paths: Json = {}
    for path, method in sorted(operations, key=place):
        operation, handler = operations[path, method], handlers[path, method]
        paths.setdefault(path, {})[method] = operation
        _describe_parameters(operation, handler)
        _declare_answers(operation, handler)
    document["paths"] = paths

    schemas = document["components"]["schemas"]
    schemas["Failure"] = msgspec.json.schema_components([Failure])[1]["Failure"]
    document["components"]["schemas"] = {name: schemas[name] for name in sorted({*_named_in(paths, schemas)})}
    _describe_schemas(document)
    for body in filter(None, _bodies_in(document)):
        # A request with no body stands for an empty object.
        if kinds := _names_in(body):
            body["required"] = any(schemas[name].get("required") for name in kinds)
    return document


def _describe_parameters(operation: Json, handler: HTTPRouteHandler) -> None:
    in_python = {written: name for name, written in QUERY_NAMES.items()}
    for parameter in operation.get("parameters", ()):
        name = in_python.get(parameter["name"], parameter["name"])
        parameter.setdefault("description", meaning_of(name, handler.opt.get("takes", object)))
        if "contentMediaType" in parameter["schema"]:
            parameter["description"] += " As JSON."


def _declare_answers(operation: Json, handler: HTTPRouteHandler) -> None:
    """Add the files that a route can give, and the ways in which it can refuse."""
    answers, options = operation["responses"], handler.opt
    for status, stock, text in (
        ("200", "Request fulfilled", "It is done."),
        ("201", "Document", "It was made."),
    ):
        if answers.get(status, {}).get("description", "").startswith(stock):
            answers[status]["description"] = text
    if files := options.get("media_types"):
        content = (
            {} if handler.parsed_fn_signature.return_type.annotation is bytes else answers["200"]["content"]
        )
        answers["200"]["content"] = content | {kind: {"schema": {"type": "string"}} for kind in files}
    if options.get("is_private"):
        # Its messages change with each release, so no other program should learn them from here.
        for part in filter(None, (operation.get("requestBody"), answers["200"])):
            part["content"] = {"application/json": {"schema": {"type": "object"}}}

    names_one = any(each["in"] == "path" for each in operation.get("parameters", ()))
    conflicts = ", ".join(f"`{code}`" for code in options.get("conflicts", "").split())
    is_guarded = options.get("access") is not Access.PUBLIC
    failures = {
        "400": "The request is invalid.",
        "401": is_guarded and "The token is missing, wrong or revoked.",
        "403": is_guarded and "The caller may not do this.",
        "404": names_one and "What the path names isn't there.",
        "409": conflicts and f"It can't be done as things stand: {conflicts}.",
        "413": "requestBody" in operation and "The body is over the route's limit.",
        "503": "The server can't do it now, and nothing was changed. `Retry-After` says when to try again.",
        "4XX": "Any other refusal.",
    }
    failure = {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}}
    answers |= {
        status: {"description": text, "content": failure} for status, text in failures.items() if text
    }


def _describe_schemas(document: Json) -> None:
    schemas = document["components"]["schemas"]
    in_requests = set(_named_in(_bodies_in(document), schemas))
    for struct in _subclasses(Struct):
        schema = schemas.get(struct.__name__, {})
        properties = schema.get("properties", {})
        is_ours = struct.__module__.startswith("minutebook.")
        if not (is_ours and properties and properties.keys() <= set(struct.__struct_encode_fields__)):
            continue
        fields = [field for field in structs.fields(struct) if field.encode_name in properties]
        if struct.__doc__:
            schema["description"] = inspect.cleandoc(struct.__doc__)
        for field in fields:
            _describe_field(properties[field.encode_name], meaning_of(field.name, struct))
        # Litestar takes any field with a default for optional, but an answer always has it.
        if struct.__name__ not in in_requests and not struct.__struct_config__.omit_defaults:
            schema["required"] = sorted(field.encode_name for field in fields if field.default is not UNSET)


def _describe_field(schema: Json, meaning: str) -> None:
    # Generators of types take a field that has a `default` for one that can't be left out.
    default = schema.pop("default", None)
    schema["description"] = (
        f"{meaning} By default, `{msgspec.json.encode(default).decode()}`." if default else meaning
    )
    # A list of `Kind | Any` takes anything, and its route then reads each item as that kind.
    if {} in (choices := schema.get("items", {}).get("oneOf", ())):
        schema["items"] = choices[0]


def _bodies_in(document: Json) -> list[Json | None]:
    return [
        operation.get("requestBody") for path in document["paths"].values() for operation in path.values()
    ]


def _names_in(part: object) -> set[str]:
    return set(re.findall(r"#/components/schemas/(\w+)", str(part)))


def _named_in(part: object, schemas: Json) -> Iterator[str]:
    """The schemas that it names, and those that they name."""
    for name in _names_in(part):
        yield name
        yield from _named_in(schemas[name], schemas)


def _subclasses(base: type[Struct]) -> Iterator[type[Struct]]:
    for struct in base.__subclasses__():
        yield struct
        yield from _subclasses(struct)


class _Renderer(JsonRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: Json) -> bytes:
        servers = [{"url": request.scope["state"]["prefix"] or "/"}]
        return super().render(request, document_of(request.app) | {"servers": servers})


async def _only_the_document(connection: ASGIConnection[Any, Any, Any, Any], _: BaseRouteHandler) -> None:
    # Litestar would answer the other paths here with an HTML page.
    if connection.scope["path"] != "/schema/openapi.json":
        raise NotFoundException


def config() -> OpenAPIConfig:
    return OpenAPIConfig(
        title="Minutebook",
        version=__version__,
        description=_INTRODUCTION,
        tags=[Tag(name, description) for name, description in _TAGS.items()],
        use_handler_docstrings=True,
        components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
        security=[{}, {"token": []}],
        render_plugins=[_Renderer(media_type=MediaType.JSON)],
        openapi_router=Router(
            "/schema",
            route_handlers=[],
            guards=[_only_the_document],
            include_in_schema=False,
            opt={"access": Access.MEMBERS},
        ),
    )
