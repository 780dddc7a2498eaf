"""A request as HTTP, and an answer's bytes as its type. Each caller of a server shares this."""

import re
from collections.abc import Callable
from typing import Any, TypeVar, cast
from urllib.parse import unquote, urlencode

import msgspec

from minutebook.calls.describing import Request, given
from minutebook.errors import MinutebookError, Unavailable
from minutebook.models.reports import Download
from minutebook.protocol import Event

T = TypeVar("T")


class ApiError(MinutebookError):
    """The server refused or failed."""

    def __init__(self, message: str, code: str, status: int) -> None:
        super().__init__(message, code)
        self.status = status


class Unreachable(Unavailable):
    """The server gave no answer."""

    code = "unreachable"


def unreachable(url: str, error: Exception) -> Unreachable:
    cause = str(error).rstrip(".") or type(error).__name__
    return Unreachable(f"Can't reach Minutebook at {url} ({cause}). Is `minutebook serve` running?")


def target_of(request: Request[Any]) -> str:
    """A request's path with its query. A value that is more than text or a number goes as JSON."""
    texts = {}
    for name, value in given(**request.query).items():
        plain = msgspec.to_builtins(value)
        texts[name] = plain if isinstance(plain, str) else msgspec.json.encode(plain).decode()
    return f"{request.path}?{urlencode(texts, errors='replace')}" if texts else request.path


def content_of(request: Request[Any]) -> bytes | None:
    return None if request.body is None else msgspec.json.encode(request.body)


def headers_of(request: Request[Any], token: str | None) -> dict[str, str]:
    bearer = {"Authorization": f"Bearer {token}"} if token else {}
    return {"Content-Type": "application/json", **bearer, **request.headers}


def check(url: str, status: int, content: bytes) -> None:
    """Raise what a server's refusal says."""
    if 200 <= status < 300:
        return
    try:
        failure = msgspec.json.decode(content, type=dict[str, Any])
        raise ApiError(str(failure["error"]), str(failure["code"]), status)
    except (msgspec.DecodeError, KeyError):
        raise ApiError(f"{url} answered {status}.", "bad_answer", status) from None


def answer_to(
    request: Request[T], url: str, status: int, header: Callable[[str, str], Any], content: bytes
) -> T:
    """Decode an answer. `header` gives a header's value by its name, or else the default."""
    check(url, status, content)
    if request.answer is Download:
        name = re.search(r'filename="(.*)"', header("Content-Disposition", ""))
        notices = unquote(header("Minutebook-Notice", "")).splitlines()
        media_type = header("Content-Type", "").partition(";")[0]
        return cast(T, Download(content, name[1] if name else "", notices, media_type))
    try:
        return msgspec.json.decode(content or b"null", type=request.answer)
    except msgspec.DecodeError as error:
        raise ApiError(f"{url} doesn't answer as Minutebook does: {error}.", "bad_answer", 502) from None


class EventDecoder:
    """Reads a stream of server-sent events. It splits bytes, since text would split at a title's U+2028."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, chunk: bytes) -> list[Event]:
        *lines, self._pending = (self._pending + chunk).split(b"\n")
        bodies = [line.removeprefix(b"data:") for line in lines if line.startswith(b"data:")]
        return [msgspec.json.decode(body, type=Event) for body in bodies]
