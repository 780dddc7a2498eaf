"""The formats that a store can have. The version's middle number is that of the latest."""

from minutebook.errors import Unavailable
from minutebook.store.db.location import Location

# Oldest first. Knowing them here saves importing Alembic to open a store that is up to date.
REVISIONS = ("0001", "0002", "0003", "0004", "0005", "0006", "0007")
LATEST = REVISIONS[-1]


def require_known(location: Location, revision: str) -> None:
    if revision not in REVISIONS:
        raise Unavailable(
            f"The store {location} was written by a newer version of Minutebook (format {revision}). "
            "It was left as it is; upgrade Minutebook to open it.",
            "store_too_new",
        )


def require_latest(location: Location, revision: str) -> None:
    """Refuse a store whose format has changed since it was opened."""
    if revision not in REVISIONS:
        raise Unavailable(
            f"A newer version of Minutebook has upgraded the store {location} to format {revision}. "
            "This one needs a restart, on that version.",
            "store_too_new",
        )
    if revision != LATEST:
        raise Unavailable(
            f"The store {location} has gone back to format {revision}. Restart Minutebook to upgrade it.",
            "store_too_old",
        )
