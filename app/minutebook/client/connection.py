"""Requests to a server, and what their failures become."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self, TypeVar
from urllib.parse import quote, unquote

import httpx
import msgspec

from minutebook.common.network import is_loopback
from minutebook.config.loading import load_settings
from minutebook.errors import MinutebookError, Unavailable
from minutebook.models.reports import Download

T = TypeVar("T")


class ApiError(MinutebookError):
    """The server refused or failed."""

    def __init__(self, message: str, code: str, status: int) -> None:
        super().__init__(message, code)
        self.status = status


class Unreachable(Unavailable):
    code = "unreachable"


class ServerConnection:
    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 30,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        if url is None:
            settings = load_settings()
            url = settings.url
            token = token or settings.token or settings.read_token
        self.url = url.rstrip("/")
        self._timeout = timeout
        try:
            if transport is None and is_loopback(httpx.URL(url).host):
                # Naming a transport turns off the environment's proxy, which isn't meant for this machine.
                # Loading certificates is slow, and plain HTTP has no use for them.
                transport = httpx.HTTPTransport(verify=httpx.URL(url).scheme != "http")
            self._http = httpx.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=timeout,
                transport=transport,
            )
        except httpx.InvalidURL as error:
            raise MinutebookError(f"{url!r} is not an address: {error}.", "bad_setting") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        answer: type[T],
        method: str,
        path: str,
        body: object = None,
        *,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> T:
        """Call any route, and decode its answer as this type."""
        response = self._send(method, path, body, query, headers, timeout)
        try:
            return msgspec.json.decode(response.content or b"null", type=answer)
        except msgspec.DecodeError as error:
            raise ApiError(
                f"{self.url} doesn't answer as Minutebook does: {error}.", "bad_answer", 502
            ) from None

    def download(self, path: str, query: dict[str, Any] | None = None) -> tuple[bytes, str | None]:
        """The content of a route that gives a file, and any notice that came with it."""
        response = self._send("GET", path, query=query)
        return response.content, unquote(response.headers.get("Minutebook-Notice", "")) or None

    def _file(self, path: str, query: dict[str, Any]) -> Download:
        response = self._send("GET", path, query=query)
        name = re.search(r'filename="(.*)"', response.headers.get("Content-Disposition", ""))
        notices = unquote(response.headers.get("Minutebook-Notice", "")).splitlines()
        return Download(response.content, name[1] if name else "", notices)

    def _send(
        self,
        method: str,
        path: str,
        body: object = None,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
    ) -> httpx.Response:
        with self._reaching():
            response = self._http.request(
                method,
                path,
                content=None if body is None else msgspec.json.encode(body),
                params=given(**query or {}),
                headers={"Content-Type": "application/json", **(headers or {})},
                timeout=timeout or self._timeout,
            )
        self._check(response)
        return response

    def _check(self, response: httpx.Response) -> None:
        if response.is_success:
            return
        status = response.status_code
        try:
            failure = msgspec.json.decode(response.read(), type=dict[str, Any])
            raise ApiError(str(failure["error"]), str(failure["code"]), status)
        except (msgspec.DecodeError, KeyError):
            raise ApiError(f"{self.url} answered {status}.", "bad_answer", status) from None

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise Unreachable(
                f"Can't reach Minutebook at {self.url} ({cause}). Is `minutebook serve` running?"
            ) from error


def given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def route_path(*segments: str) -> str:
    return "".join("/" + quote(segment, safe=":") for segment in segments)


def range_parameters(asked: Mapping[str, object]) -> dict[str, Any]:
    """Keywords as a route's parameters, which have `from` and `to` for `first` and `last`."""
    names = {"first": "from", "last": "to"}
    return {names.get(name, name): value for name, value in asked.items() if value is not None}
