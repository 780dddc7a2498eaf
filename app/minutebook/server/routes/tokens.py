"""People's tokens."""

from litestar import Router, delete, get, post
from litestar.datastructures import CacheControlHeader
from litestar.params import FromPath, JSONBody

from minutebook.models import CreatedToken, NewToken, TokenInfo, TokenList
from minutebook.server.service import TheService


@post("/", cache_control=CacheControlHeader(no_store=True))
async def create_token(service: TheService, data: JSONBody[NewToken]) -> CreatedToken:
    """Make a token. Only this answer has it, since the store keeps just its hash."""
    return await service.tokens.create(data)


@get("/")
async def list_tokens(service: TheService) -> TokenList:
    """Oldest first, the revoked ones too."""
    return TokenList(await service.tokens.every())


@delete("/{token_id:int}", status_code=200)
async def revoke_token(service: TheService, token_id: FromPath[int]) -> TokenInfo:
    """Revoke a token. Its person's sessions stay, and a repeat changes nothing."""
    return await service.tokens.revoke(token_id)


router = Router("/tokens", tags=["People"], route_handlers=[create_token, list_tokens, revoke_token])
