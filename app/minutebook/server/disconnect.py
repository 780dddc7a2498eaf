"""Stop working on a request once nobody waits for it."""

import asyncio
from typing import Any

from litestar.types import ASGIApp, Message, Receive, Scope, Send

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
