"""The answers that aren't plain JSON: failures, which all have one shape, and files."""

import logging
import re
import string
from typing import Any
from urllib.parse import quote

from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from minutebook.calls.describing import QUERY_NAMES, Access
from minutebook.common.text import plain
from minutebook.errors import InvalidInput, MinutebookError, NotFound, TooLarge
from minutebook.models.reports import Download
from minutebook.server.access import guard

log = logging.getLogger(__name__)

# Litestar reports a query parameter by its name in Python.
_QUERY_NAMES = QUERY_NAMES | {"timeout_ms": "timeoutMs", "after_seconds": "afterSeconds"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2", "Connection": "close"}}


def failure(request: Request[Any, Any, Any], raised: Exception) -> Response[dict[str, object]]:
    if "route_handler" not in request.scope:
        # No guard has run, and a stranger may not learn even which routes there are.
        try:
            guard.check_role(request.scope, Access.MEMBERS)
        except MinutebookError as refusal:
            raised = refusal
    error = raised if isinstance(raised, MinutebookError) else _translate(request, raised)
    body = {"error": str(error), "code": error.code, **error.details}
    headers = getattr(raised, "headers", None) or _HEADERS.get(error.status)
    return Response(body, status_code=error.status, headers=headers)


def _translate(request: Request[Any, Any, Any], error: Exception) -> MinutebookError:
    path = request.scope["path"][:200]
    if isinstance(error, ValidationException) and isinstance(error.extra, list) and error.extra:
        return _invalid(error.extra[0], request.route_handler.opt.get("codes", {}))
    if not isinstance(error, HTTPException) or error.status_code >= 500:
        log.error("%s %r failed.", request.method, path, exc_info=error)
        return MinutebookError(
            "Minutebook failed on this request; its log has the details.", "internal_error"
        )
    if error.status_code == 404:
        return NotFound(f"There is no route {path}.")
    if error.status_code == 413:
        limit = request.route_handler.resolve_request_max_body_size() or 0
        return TooLarge(f"The body is over this route's limit of {limit >> 20} MB.")
    if error.status_code == 405:
        refusal = MinutebookError(f"{path} doesn't take {request.method}.", "method_not_allowed")
        refusal.status = 405
        return refusal
    return InvalidInput(error.detail)


def _invalid(problem: dict[str, str], codes: dict[str, str]) -> InvalidInput:
    """A validation failure as ours. A route's `codes` option has the fields that have their own code."""
    key = problem.get("key", "data")
    message = problem["message"]
    if problem.get("source") == "query":
        key = _QUERY_NAMES.get(key, key)
    if key == "data":
        return InvalidInput(f"The body is invalid: {message}.")
    return InvalidInput(f"`{key}` is invalid: {message}.", codes.get(key), field=key)


# Proxies refuse long headers.
_LONGEST_NOTICE = 3000
_PRINTABLE = " " + string.punctuation.replace("%", "")


def download(file: Download) -> Response[Any]:
    headers = {}
    if file.name:
        in_ascii = re.sub(r"[^ -~]", "_", file.name)
        headers["Content-Disposition"] = f'attachment; filename="{in_ascii}"'
        if file.name != in_ascii:
            headers["Content-Disposition"] += f"; filename*=UTF-8''{quote(file.name)}"
    if file.notices:
        headers["Minutebook-Notice"] = _as_header(file.notices)
    return Response(file.content, media_type=file.media_type, headers=headers)


def _as_header(notices: list[str]) -> str:
    """One a line, and percent-encoded, since a header holds one line of ASCII."""
    lines = [plain(notice) for notice in notices]
    for shown in range(len(lines), -1, -1):
        more = [f"There are {len(lines) - shown} more warnings, which the timesheet shows."] * (
            shown < len(lines)
        )
        header = quote("\n".join([*lines[:shown], *more]), safe=_PRINTABLE)
        if len(header) <= _LONGEST_NOTICE:
            break
    return header
