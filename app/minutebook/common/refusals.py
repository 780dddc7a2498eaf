"""Go on without a step that is refused."""

from collections.abc import Iterator
from contextlib import contextmanager

from minutebook.errors import MinutebookError


@contextmanager
def unless_refused(code: str) -> Iterator[None]:
    """Like `suppress`, by a failure's code, which is the same from a store and from a server."""
    try:
        yield
    except MinutebookError as error:
        if error.code != code:
            raise
