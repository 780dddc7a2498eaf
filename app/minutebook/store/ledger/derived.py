"""Compare the tables that are made from others with their sources, and make them afresh where they differ."""

from msgspec import Struct
from sqlalchemy import Connection, delete, except_, insert, select

from minutebook.store.db.sql import chunks
from minutebook.store.db.tables import hours, search_texts, sessions
from minutebook.store.ledger.hours import FROM_MINUTES, rebuild
from minutebook.store.ledger.rows import SessionRow


class Drift(Struct):
    """How many sessions' hours, which reports read, and how many search texts differ from their source."""

    hours: int = 0
    search_texts: int = 0


def compare(connection: Connection) -> Drift:
    return Drift(len(_with_wrong_hours(connection)), len(_right_texts(connection)))


def repair(connection: Connection) -> Drift:
    """Put right what differs, and count it."""
    wrong_hours = _with_wrong_hours(connection)
    rebuild(connection, wrong_hours)
    texts = _right_texts(connection)
    for keys in chunks(list(texts)):
        connection.execute(delete(search_texts).where(search_texts.c.session_id.in_(keys)))
        connection.execute(insert(search_texts), [{"session_id": key, "text": texts[key]} for key in keys])
    return Drift(len(wrong_hours), len(texts))


def _with_wrong_hours(connection: Connection) -> set[int]:
    missing = connection.scalars(except_(FROM_MINUTES, select(hours)))
    surplus = connection.scalars(except_(select(hours), FROM_MINUTES))
    return {*missing, *surplus}


def _right_texts(connection: Connection) -> dict[int, str]:
    """By session key, the text of each session that has another or none."""
    found = {}
    for stored, *values in connection.execute(
        select(search_texts.c.text, sessions).outerjoin_from(sessions, search_texts)
    ):
        row = SessionRow(*values)
        if stored != row.text_to_search():
            found[row.key] = row.text_to_search()
    return found
