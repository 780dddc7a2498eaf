"""The routes that follow from `calls/`. Only those that need more than the backend are named here."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from typing import Any

from litestar import Router
from litestar.datastructures import CacheControlHeader
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import ResponseSpec
from litestar.response import Response

from minutebook.backend import people, sessions
from minutebook.calls import BackendCalls
from minutebook.calls.describing import Call
from minutebook.calls.ledger import ActivityPost, CatalogQuery, PersonRename
from minutebook.models import MAX_EVENTS, ActivityResult, NewSession, PersonInfo, Session
from minutebook.models.billing import MAX_IMPORT_BYTES
from minutebook.models.queries import Range
from minutebook.protocol import CatalogPage
from minutebook.server.requests import JsonRequest
from minutebook.server.routing import cancel_on_disconnect, route_for


async def _start_session(request: JsonRequest, asked: NewSession) -> Response[Session]:
    session, is_new = await sessions.start(request.backend, asked)
    return Response(session, status_code=201 if is_new else 200)


async def _post_events(request: JsonRequest, asked: ActivityPost) -> ActivityResult:
    result = await sessions.post_events(request.backend, asked)
    request.service.metrics.ingested(result)
    return result


async def _catalog_page(request: JsonRequest, asked: CatalogQuery) -> CatalogPage:
    # Qwen Code's daemon takes a size that is no number for the default.
    try:
        asked["size"] = int(asked.get("size") or "")
    except ValueError:
        asked["size"] = None
    return await sessions.catalog_page(request.backend, asked)


async def _rename_person(request: JsonRequest, asked: PersonRename) -> PersonInfo:
    renamed = await people.rename_person(request.backend, asked)
    await request.service.refresh()
    return renamed


async def _probe_calendar(request: JsonRequest, asked: Range) -> Response[None]:
    request.backend.query(asked)  # refuses what the feed would
    return Response(None, media_type="text/calendar")


# These work a bill out before their one write.
_LONG = {"middleware": [cancel_on_disconnect]}

# By call, the options of `route_for`.
_OPTIONS: dict[str, dict[str, Any]] = {
    "start_session": {
        "answer": _start_session,
        "responses": {200: ResponseSpec(Session, generate_examples=False, description="It was reopened.")},
    },
    "post_events": {
        "answer": _post_events,
        "request_max_body_size": 16 * 2**20,
        "limit": f"A post has at most {MAX_EVENTS:,} events.",
    },
    "catalog_page": {
        "answer": _catalog_page,
        "also_at": ["/workspace/{workspace}/sessions"],
        "unchecked": ["size"],
        "codes": {"view": "invalid_session_view", "archiveState": "invalid_archive_state"},
        "takes_any_query": True,
    },
    "rename_person": {"answer": _rename_person},
    "create_token": {"cache_control": CacheControlHeader(no_store=True)},
    # In JSON, a file's line ends and quotes take two bytes each.
    "import_time": {**_LONG, "request_max_body_size": 2 * MAX_IMPORT_BYTES},
    "correct": _LONG,
    "preview_correction": _LONG,
    "undo_correction": _LONG,
    "close_statement": _LONG,
    "supplement_statement": _LONG,
}


def _routes() -> Iterator[HTTPRouteHandler]:
    by_route = defaultdict(list)
    for group in BackendCalls.__bases__:
        for call in vars(group).values():
            if isinstance(call, Call):
                by_route[call.method, call.path].append(call)
    for calls in by_route.values():
        yield route_for(calls, **_OPTIONS.get(calls[0].name, {}))

    # Some calendars ask this before they subscribe.
    probe = copy(BackendCalls.calendar_file)
    probe.method, probe.gives = "HEAD", Response[None]
    yield route_for([probe], _probe_calendar, include_in_schema=False)


router = Router("/", route_handlers=list(_routes()))
