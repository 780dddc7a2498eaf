"""People's tokens."""

from litestar import Router, delete, get, post
from litestar.datastructures import CacheControlHeader
from litestar.params import FromPath, JSONBody

from minutebook.models import CreatedToken, NewToken, TokenInfo, TokenList
from minutebook.server.access.guard import Access
from minutebook.server.routes import handlers_in
from minutebook.server.service import TheBackend


@post("/", cache_control=CacheControlHeader(no_store=True), access=Access.ADMINS_ALONE)
async def create_token(backend: TheBackend, data: JSONBody[NewToken]) -> CreatedToken:
    """Make a token. Only this answer has it, since the store keeps just its hash."""
    return await backend.create_token(data.person, data.role)


@get("/", access=Access.ADMINS_ALONE)
async def list_tokens(backend: TheBackend) -> TokenList:
    """Oldest first, the revoked ones too."""
    return TokenList(await backend.tokens())


@delete("/{token_id:int}", status_code=200, access=Access.ADMINS_ALONE)
async def revoke_token(backend: TheBackend, token_id: FromPath[int]) -> TokenInfo:
    """Revoke a token. Its person's sessions stay, and a repeat changes nothing."""
    return await backend.revoke_token(token_id)


router = Router("/tokens", tags=["People"], route_handlers=handlers_in(globals()))
