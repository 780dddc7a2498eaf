"""The request type that every handler takes."""

import codecs
from typing import Any

import msgspec
from litestar import Request
from litestar.exceptions import InternalServerException

from minutebook.errors import InvalidInput
from minutebook.server.service import Service

MAX_BODY = 2**20


class Call(Request[Any, Any, Any]):
    @property
    def service(self) -> Service:
        service: Service = self.app.state.service
        return service

    async def body(self) -> bytes:
        try:
            return await super().body()
        except InternalServerException:
            raise InvalidInput("The client hung up before the whole body was sent.") from None

    async def json(self) -> Any:
        body = (await self.body()).removeprefix(codecs.BOM_UTF8)
        try:
            return msgspec.json.decode(body)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InvalidInput(f"The body is not UTF-8 JSON: {error}.", "invalid_json") from None
