"""The client's calls for people's tokens."""

from minutebook.client.connection import ServerConnection, route_path
from minutebook.models import (
    CreatedToken,
    NewToken,
    PersonInfo,
    PersonList,
    PersonName,
    Role,
    TokenInfo,
    TokenList,
)


class TokenCalls(ServerConnection):
    def create_token(self, person: str, role: Role = "member") -> CreatedToken:
        """Make a token. Only this answer has the token itself."""
        return self.call(CreatedToken, "POST", "/tokens", NewToken(person, role))

    def tokens(self) -> list[TokenInfo]:
        return self.call(TokenList, "GET", "/tokens").tokens

    def revoke_token(self, token_id: int) -> TokenInfo:
        return self.call(TokenInfo, "DELETE", f"/tokens/{token_id:d}")

    def people(self) -> list[PersonInfo]:
        return self.call(PersonList, "GET", "/people").people

    def rename_person(self, name: str, new_name: str) -> PersonInfo:
        """Give all that is a person's to another name. A known one merges the two."""
        return self.call(PersonInfo, "PATCH", route_path("people", name), PersonName(new_name))
