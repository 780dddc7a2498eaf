"""Make a route from a call's description: its parameters, its checks and its part of the OpenAPI document."""

import asyncio
import inspect
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import reduce
from operator import or_
from types import UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    Required,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)
from urllib.parse import unquote

import msgspec
from litestar import route
from litestar.handlers import HTTPRouteHandler
from litestar.params import FromPath, JSONBody, QueryParameter, SkipValidation
from litestar.types import ASGIApp, Message, Receive, Scope, Send
from msgspec import Struct, structs

from minutebook.backend.local import function_for
from minutebook.calls.describing import QUERY_NAMES, Call
from minutebook.errors import InvalidInput
from minutebook.models.reports import Download
from minutebook.server.requests import JsonRequest, download

# As nginx logs it. Only the metrics ever see this status.
_CLIENT_CLOSED: Message = {"type": "http.response.start", "status": 499, "headers": []}


def cancel_on_disconnect(app: ASGIApp) -> ASGIApp:
    """Middleware that stops a route whose caller has gone. The route may make at most one write."""

    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False
        # Only one may listen to the connection at a time, so the route reads its body first.
        has_its_body = asyncio.Event()
        if "data" not in scope["route_handler"].parsed_fn_signature.parameters:
            has_its_body.set()

        async def receive_body() -> Any:
            message = await receive()
            if not message.get("more_body"):
                has_its_body.set()
            return message

        async def add_beginning(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        async def hang_up() -> None:
            await has_its_body.wait()
            while (await receive())["type"] != "http.disconnect":
                pass

        answering = asyncio.ensure_future(app(scope, receive_body, add_beginning))
        watching = asyncio.ensure_future(hang_up())
        try:
            await asyncio.wait([answering, watching], return_when=asyncio.FIRST_COMPLETED)
        finally:
            watching.cancel()
            if not has_begun:
                answering.cancel()
            await asyncio.wait([answering])
        if answering.cancelled():
            await send(_CLIENT_CLOSED)
        else:
            answering.result()

    return watched


# Gets the request and the call's parameters, and gives the answer or a whole response.
Answer = Callable[[JsonRequest, Any], Awaitable[Any]]

_REQUIRED = inspect.Parameter.empty
# What a query parameter takes over from its type.
_LIMITS = ("ge", "gt", "le", "lt", "min_length", "max_length", "pattern")


class _Field(NamedTuple):
    name: str
    name_in_request: str
    kind: Any
    default: object


def route_for(
    calls: Sequence[Call[..., Any]],
    answer: Answer | None = None,
    also_at: Sequence[str] = (),
    unchecked: Collection[str] = (),
    **options: Any,
) -> HTTPRouteHandler:
    """The route of one call, or of two: the second then gives a file, and is chosen by `format`.

    The backend answers, unless there is an `answer`. That gets the `unchecked` parameters as they came.
    """
    call, for_a_file = calls[0], calls[-1]
    # The call for a file has every parameter of the other one too.
    fields = _fields_of(for_a_file.parameters)
    in_path = [each for each in fields if each.name in call.path_names]
    others = [each for each in fields if each not in in_path and each.name != call.body_field]
    are_the_body = call.has_body and not call.body_field
    in_query = [] if are_the_body else others

    parameters: dict[str, tuple[Any, object]] = {"request": (JsonRequest, _REQUIRED)}
    parameters |= {each.name: (_marked(FromPath, each.kind), _REQUIRED) for each in in_path}
    parameters |= {each.name: _query_parameter(each, each.name in unchecked) for each in in_query}
    if call.body_field or (are_the_body and others):
        parameters["data"] = _body_of(call, others)
    as_json = [each for each in in_query if _is_json(each.kind)]

    async def handle(request: JsonRequest, data: Any = None, **given: Any) -> Any:
        values = {name: value for name, value in given.items() if value is not None}
        values |= {each.name: _from_json(each, values[each.name]) for each in as_json if each.name in values}
        values |= {name: unquote(values[name]) for name in call.path_names if isinstance(values[name], str)}
        if data is not None:
            values |= {call.body_field: data} if call.body_field else structs.asdict(data)
        asked = for_a_file.parameters(**values)

        if answer:
            return await answer(request, asked)
        chosen = call if values.get("format", "json") == "json" else for_a_file
        found = await function_for(*chosen.answered_by)(request.backend, asked)
        return download(found) if isinstance(found, Download) else found

    _sign(handle, call.name, parameters, bytes if call.gives is Download else call.gives)
    if call.method == "GET":
        options.setdefault("middleware", [cancel_on_disconnect])
    kinds = {each.name: each.kind.__name__ for each in in_path}
    paths = [
        re.sub(r"{(\w+)}", lambda name: f"{{{name[1]}:{kinds[name[1]]}}}", path)
        for path in (call.path, *also_at)
    ]
    return route(
        paths,
        http_method=cast(Any, call.method),
        status_code=call.status,
        description=" ".join(each.description for each in calls),
        tags=[call.tag],
        access=call.access,
        # For the OpenAPI document.
        takes=for_a_file.parameters,
        conflicts=call.conflicts,
        media_types=for_a_file.media_types,
        **options,
    )(handle)


def _sign(handle: Any, name: str, parameters: Mapping[str, tuple[Any, object]], answer: type) -> None:
    """Give a function these parameters, each with its type and default. Litestar goes by a signature."""
    handle.__name__ = name
    handle.__annotations__ = {each: kind for each, (kind, _) in parameters.items()} | {"return": answer}
    handle.__signature__ = inspect.Signature(
        [
            inspect.Parameter(each, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
            for each, (kind, default) in parameters.items()
        ],
        return_annotation=answer,
    )


def _fields_of(parameters: type) -> list[_Field]:
    if issubclass(parameters, Struct):
        return [
            _Field(each.name, each.encode_name, each.type, _REQUIRED if each.required else _default_of(each))
            for each in structs.fields(parameters)
        ]
    return [
        _Field(name, QUERY_NAMES.get(name, name), get_args(kind)[0], _REQUIRED)
        if get_origin(kind) is Required
        else _Field(name, QUERY_NAMES.get(name, name), kind, None)
        for name, kind in get_type_hints(parameters, include_extras=True).items()
    ]


def _default_of(field: structs.FieldInfo) -> object:
    return field.default_factory() if field.default is msgspec.NODEFAULT else field.default


def _body_of(call: Call[..., Any], fields: list[_Field]) -> tuple[Any, object]:
    """The body's type and default. One whose fields can all be left out may be missing."""
    kind: Any = call.parameters
    if call.body_field:
        kind = get_type_hints(kind)[call.body_field]
    elif call.path_names:
        assert all(each.default is not _REQUIRED for each in fields), "make these a struct of their own"
        rest = [(each.name, each.kind, each.default) for each in fields]
        named_alike = {"__doc__": kind.__doc__, "__module__": kind.__module__}
        kind = msgspec.defstruct(kind.__name__, rest, forbid_unknown_fields=True, namespace=named_alike)
        return _marked(JSONBody, kind | None), None
    return _marked(JSONBody, kind), _REQUIRED


def _query_parameter(field: _Field, is_unchecked: bool) -> tuple[Any, object]:
    """A query parameter's type, with its name and its limits, and its default."""
    kind, about = _without_meta(field.kind)
    default = field.default
    if _is_json(kind):
        kind, default, about = str | None, None, {"schema_extra": {"content_media_type": "application/json"}}
    parameter = Annotated[kind, QueryParameter(name=field.name_in_request, **about)]  # type: ignore[valid-type]
    return _marked(SkipValidation, parameter) if is_unchecked else parameter, default


def _marked(marker: Any, kind: Any) -> Any:
    """As `FromPath[int]`, for a type that is known only at run time."""
    return marker[kind]


def _without_meta(kind: Any) -> tuple[Any, dict[str, Any]]:
    """A type without msgspec's `Meta`, and what that said."""
    if get_origin(kind) is Annotated:
        inner, *metas = get_args(kind)
        bare, about = _without_meta(inner)
        return bare, about | {
            name: value for meta in metas for name in _LIMITS if (value := getattr(meta, name)) is not None
        }
    if get_origin(kind) in (Union, UnionType):
        parts = [_without_meta(each) for each in get_args(kind)]
        about = {name: value for _, said in parts for name, value in said.items()}
        return reduce(or_, (bare for bare, _ in parts)), about
    return kind, {}


def _is_json(kind: Any) -> bool:
    """Whether it is a list or a struct, which a query has as JSON."""
    if get_origin(kind) is list or isinstance(kind, type(Struct)):
        return True
    return get_origin(kind) is not Literal and any(map(_is_json, get_args(kind)))


def _from_json(field: _Field, text: str) -> Any:
    try:
        return msgspec.json.decode(text, type=field.kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        problem = f"`{field.name_in_request}` can't be read as JSON of its kind: {error}."
        raise InvalidInput(problem, "invalid_extra") from None
