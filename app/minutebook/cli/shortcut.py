"""Ask a server on this machine with `http.client`, since httpx is slow to import."""

import http.client
import select
from contextlib import closing
from typing import Any, TypeVar

from minutebook.calls import BackendCalls, wire
from minutebook.calls.describing import Request, SyncCaller
from minutebook.calls.wire import Unreachable
from minutebook.config.announcement import Announcement, CaughtUp

T = TypeVar("T")

# How long a command's own server may take over anything but a report. Then the command works on the store.
_TIMEOUT = 0.7


class LoopbackClient(BackendCalls, SyncCaller):
    """The backend's calls, to a server that speaks plain HTTP on this machine."""

    def __init__(self, host: str, port: int, token: str | None, timeout: float) -> None:
        self._token = token
        self._url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._connection = http.client.HTTPConnection(host, port, timeout)

    def close(self) -> None:
        self._connection.close()

    def send(self, request: Request[T]) -> T:
        connection = self._connection
        headers = wire.headers_of(request, self._token)
        try:
            connection.request(request.method, wire.target_of(request), wire.content_of(request), headers)
            self._await_answer(request)
            response = connection.getresponse()
            content = response.read()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise wire.unreachable(self._url, error) from error
        return wire.answer_to(request, self._url, response.status, response.getheader, content)

    def _await_answer(self, request: Request[Any]) -> None:
        """Return once the connection's own timeout is to take over."""


class Shortcut(LoopbackClient):
    """The server that runs on a command's store. Asking it saves loading the store and the readers."""

    def __init__(self, server: Announcement) -> None:
        super().__init__(server.host, server.port, server.key, _TIMEOUT)
        self._server = server

    def catch_up(self, now: int, syncs: bool) -> CaughtUp:
        """Have the server read what has changed, if the command `syncs`. This raises if it can't or won't."""
        answer = self.send(Request(CaughtUp, "GET", "/sync/catch-up", query={"now": now, "syncs": syncs}))
        if answer.proof != self._server.proof:
            raise Unreachable("Another program has taken the server's port.")
        return answer

    def _await_answer(self, request: Request[Any]) -> None:
        """A long report is worth waiting for, as long as the server answers other requests."""
        while request.asked is not None and not select.select([self._connection.sock], [], [], _TIMEOUT)[0]:
            with closing(Shortcut(self._server)) as other:
                other.send(Request(object, "GET", "/health"))
