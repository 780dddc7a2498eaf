"""How request bodies are read."""

import codecs
from typing import Any

import msgspec
from litestar import Request
from litestar.exceptions import InternalServerException

from minutebook.errors import InvalidInput

MAX_BODY = 2**20


class JsonRequest(Request[Any, Any, Any]):
    """A body that can't be read is the caller's fault, with a message that names the cause."""

    async def body(self) -> bytes:
        try:
            return await super().body()
        except InternalServerException:
            raise InvalidInput("The client hung up before the whole body was sent.") from None

    async def json(self) -> Any:
        body = await self.body()
        try:
            return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8))
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise InvalidInput(f"The body is not UTF-8 JSON: {error}.", "invalid_json") from None
