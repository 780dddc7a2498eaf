"""Stop working on a report once nobody waits for it."""

import asyncio

from litestar.types import ASGIApp, Message, Receive, Scope, Send

# As nginx logs it. Only the metrics ever see this status.
_CLIENT_CLOSED: Message = {"type": "http.response.start", "status": 499, "headers": []}


def cancel_on_disconnect(app: ASGIApp) -> ASGIApp:
    """Middleware that stops a route whose caller has gone. The route must read no body and change nothing."""

    async def watched(scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def add_beginning(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        async def hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        answering = asyncio.ensure_future(app(scope, receive, add_beginning))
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
