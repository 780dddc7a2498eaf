"""Who is asking, and whose time that lets them name."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from minutebook.common.values import DEFAULT_PERSON
from minutebook.errors import Forbidden
from minutebook.models import Role


class Caller(NamedTuple):
    """A role, with a person if it comes from a stored token.

    The setting `token` makes an admin, and `read_token` a reader. A command on a store is an admin too.
    """

    role: Role | Literal["reader"]
    person: str | None = None
    # By former name, as a server last read them.
    new_names: Mapping[str, str] = MappingProxyType({})

    @property
    def member(self) -> str | None:
        """The one person whose data they may reach, or None if they may reach everyone's."""
        return self.person if self.role in ("member", "calendar", "editor") else None

    @property
    def name(self) -> str:
        """What a correction records them as."""
        return self.person or "admin"

    def narrowing(self, named: str | None) -> str | None:
        """Whose time a report or a correction covers if it names this person, or None for everyone's."""
        if self.member and named and named != self.member:
            raise Forbidden(
                f"This token is for {self.member!r}, and can't act for {named[:100]!r}. "
                "Leave `person` out, or give that name.",
                "another_person",
            )
        return named or self.member

    def writing_as(self, named: str | None) -> str | None:
        """Whose a new session or added time is. None leaves that to the server's own `person`."""
        return self.narrowing(named and self.new_names.get(named, named)) or self.person

    def delivering_as(self, named: str | None) -> str | None:
        """The same for a hook or a collector. It sends `person` even if that was left as it is."""
        return self.writing_as(None if self.person and named == DEFAULT_PERSON else named)


ADMIN = Caller("admin")
