"""Failures that a user can act on. The message names the cause and is shown as it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class MinutebookError(Exception):
    """The base of every failure. `code` and `status` are what an HTTP caller sees."""

    code = "failed"
    status = 500

    def __init__(self, message: str, code: str | None = None, **details: object) -> None:
        super().__init__(message)
        self.code = code or self.code
        self.details = details


class InvalidInput(MinutebookError):
    code = "invalid_request"
    status = 400


class Unauthorized(MinutebookError):
    code = "unauthorized"
    status = 401


class Forbidden(MinutebookError):
    code = "forbidden"
    status = 403


class UntrustedWorkspace(Forbidden):
    code = "untrusted_workspace"

    def __init__(self, cwd: str) -> None:
        super().__init__(f"The workspace {cwd} is in `untrusted_workspaces`.")


class NotFound(MinutebookError):
    code = "not_found"
    status = 404


class SessionNotFound(NotFound):
    code = "session_not_found"

    def __init__(self, session_id: str, kind: str = "session") -> None:
        super().__init__(f"There is no {kind} with the id {session_id!r}.", sessionId=session_id)


class Conflict(MinutebookError):
    code = "conflict"
    status = 409


class TooLarge(MinutebookError):
    code = "too_large"
    status = 413


class Unavailable(MinutebookError):
    """A passing failure: nothing was changed, and the same call may work later."""

    code = "unavailable"
    status = 503


class BadSetting(MinutebookError):
    code = "bad_setting"


@contextmanager
def unless_refused(code: str) -> Iterator[None]:
    """Like `suppress`, by a failure's code, which is the same from a store and from a server."""
    try:
        yield
    except MinutebookError as error:
        if error.code != code:
            raise
