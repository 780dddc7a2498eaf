"""A request as the routes get it: with its caller and its service, and with a body that is read with care."""

import codecs
from dataclasses import replace
from typing import Any

import msgspec
from litestar import Request
from litestar.exceptions import InternalServerException

from minutebook.backend.local import Caller, LocalBackend
from minutebook.errors import InvalidInput, TooLarge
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
        return replace(self.service.backend, caller=self.user)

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
