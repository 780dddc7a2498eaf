"""A request as the routes get it, and the answers that aren't plain JSON: failures and files."""

import codecs
import logging
import re
import string
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException, InternalServerException, ValidationException

from minutebook.backend.local import Caller, LocalBackend
from minutebook.calls.describing import QUERY_NAMES, Access
from minutebook.common.text import plain
from minutebook.errors import InvalidInput, MinutebookError, NotFound, TooLarge
from minutebook.models.reports import Download
from minutebook.server.access import guard
from minutebook.server.service import Service

MAX_BODY = 2**20
# A value such as `{}` takes thirty times its size in memory. So a body may have one value for each
# this many bytes of its route's limit, and they are counted before any is decoded.
_BYTES_PER_VALUE = 8


class JsonRequest(Request[Caller, Any, Any]):
    """A request whose body, if it can't be read, is refused with a message that names the cause."""

    @property
    def caller(self) -> Caller:
        """Who is asking, as the guard has admitted them."""
        return self.user

    @property
    def service(self) -> Service:
        """The service that it has come to. `Edge` puts that there."""
        service: Service = self.scope["state"]["service"]
        return service

    @property
    def backend(self) -> LocalBackend:
        """The service's backend, acting for the caller."""
        backend = self.service.backend
        return replace(
            backend, caller=self.user, live_catalog=None if self.user.is_own_command else backend.live_catalog
        )

    async def body(self) -> bytes:
        try:
            return await super().body()
        except InternalServerException:
            raise InvalidInput("The client hung up before the whole body was sent.") from None

    async def json(self) -> Any:
        body = await self.body()
        self._check_values(body)
        try:
            return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InvalidInput(f"The body is not UTF-8 JSON: {error}.", "invalid_json") from None

    def _check_values(self, body: bytes) -> None:
        most = (self.route_handler.resolve_request_max_body_size() or MAX_BODY) // _BYTES_PER_VALUE
        if len(body) > most and sum(map(body.count, b",[{")) > most:
            advice = self.route_handler.opt.get("limit", "")
            raise TooLarge(f"The body is over this route's limit of {most:,} JSON values. {advice}".strip())


log = logging.getLogger(__name__)

# Litestar reports a query parameter by its name in Python.
_QUERY_NAMES = QUERY_NAMES | {"timeout_ms": "timeoutMs", "after_seconds": "afterSeconds"}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2", "Connection": "close"}}


def failure_response(request: Request[Any, Any, Any], raised: Exception) -> Response[dict[str, object]]:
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
