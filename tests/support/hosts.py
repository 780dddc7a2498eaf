from litestar import Litestar, Response, get
from litestar.config.compression import CompressionConfig
from litestar.exceptions import NotFoundException
from litestar.params import FromPath


def host_of(plugin):
    """Somebody's own app, with a route, middleware, a user and a page for errors."""

    @get("/activity-log/{number:int}")
    async def log(number: FromPath[int]) -> str:
        return str(number)

    def signing(app):
        async def middleware(scope, receive, send):
            async def signed(message):
                if message["type"] == "http.response.start":
                    message["headers"] = [*message["headers"], (b"x-host", b"seen")]
                await send(message)

            scope["user"] = "the host's user"
            await app(scope, receive, signed)
            assert scope["user"] == "the host's user"

        return middleware

    return Litestar(
        [log],
        plugins=[plugin],
        middleware=[signing],
        compression_config=CompressionConfig("gzip"),
        exception_handlers={NotFoundException: lambda *_: Response("Not here", status_code=404)},
        logging_config=None,
    )
