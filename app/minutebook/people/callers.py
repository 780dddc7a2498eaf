"""Who is asking, and whose time that lets them name."""

from typing import Literal, NamedTuple

from minutebook.common.values import DEFAULT_PERSON
from minutebook.errors import Forbidden
from minutebook.models import Role


class Caller(NamedTuple):
    """The setting `token` makes an admin, and `read_token` a reader. Only a stored token has a person."""

    role: Role | Literal["reader"]
    person: str | None = None

    @property
    def only(self) -> str | None:
        """The one person whose data they may reach, or None if that is everyone's."""
        return self.person if self.role in ("member", "calendar") else None

    def narrowing(self, named: str | None) -> str | None:
        """Whose time a report or a correction covers, if it names this person. None is everyone's."""
        if self.person and named == DEFAULT_PERSON:
            return self.person
        if self.only and named and named != self.only:
            raise Forbidden(
                f"This token is for {self.only!r}, and can't act for {named[:100]!r}. "
                "Leave `person` out, or give that name.",
                "another_person",
            )
        return named or self.only

    def writing_as(self, named: str | None) -> str | None:
        """Whose a new session or added time is. None leaves that to the server's own `person`."""
        return self.narrowing(named) or self.person
