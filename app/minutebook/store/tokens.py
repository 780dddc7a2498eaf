"""People's tokens, of which only a hash is kept."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from minutebook.common.values import fits_column
from minutebook.errors import NotFound
from minutebook.store.db.tables import tokens


class TokenRow(NamedTuple):
    id: int
    person: str
    role: Literal["member", "admin", "calendar", "editor"]
    created_at: int
    revoked_at: int | None


_c = tokens.c
_COLUMNS = [_c[name] for name in TokenRow._fields]
_BY_HASH = select(*_COLUMNS).where(_c.hash == bindparam("hash"))


def add(connection: Connection, hashed: str, person: str, role: str, now: int) -> TokenRow:
    statement = insert(tokens).values(hash=hashed, person=person, role=role, created_at=now)
    return TokenRow(*connection.execute(statement.returning(*_COLUMNS)).one())


def every(connection: Connection) -> list[TokenRow]:
    return [TokenRow(*row) for row in connection.execute(select(*_COLUMNS).order_by(_c.id))]


def by_hash(connection: Connection, hashed: str) -> TokenRow | None:
    row = connection.execute(_BY_HASH, {"hash": hashed}).first()
    return TokenRow(*row) if row else None


def revoke(connection: Connection, token_id: int, now: int) -> TokenRow:
    """Revoke a token. A repeat changes nothing."""
    statement = update(tokens).where(_c.id == token_id).values(revoked_at=func.coalesce(_c.revoked_at, now))
    row = connection.execute(statement.returning(*_COLUMNS)).first() if fits_column(token_id) else None
    if row is None:
        raise NotFound(f"There is no token {token_id}.", "token_not_found")
    return TokenRow(*row)
