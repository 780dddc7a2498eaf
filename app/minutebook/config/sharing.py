"""Which of this machine's projects may go to a server. The hook imports this, so it needs little."""

import os
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from minutebook.common.folders import fit_text, spelling
from minutebook.common.values import TOKEN_PREFIX


def is_personal_token(token: str | None) -> bool:
    return re.fullmatch(f"{TOKEN_PREFIX}[0-9a-f]{{64}}", token or "") is not None


class Sharing(NamedTuple):
    """The globs of `shared_projects`."""

    globs: tuple[str, ...]

    @classmethod
    def of(cls, globs: Sequence[str] | None, token: str | None) -> "Sharing | None":
        """None where everything goes. With a personal token, nothing does until the user has chosen."""
        if globs is None:
            return cls(()) if is_personal_token(token) else None
        return None if "*" in globs else cls(tuple(globs))

    def covers(self, *names: str) -> bool:
        """Whether a glob fits a project's name, or its root."""
        return any(fit_text(pattern, name) for pattern in _patterns(self.globs) for name in names if name)


@cache
def _patterns(globs: tuple[str, ...]) -> set[str]:
    given = [os.path.expanduser(glob.strip()) for glob in globs if glob.strip()]
    # A root is a real path, and a glob may go through a symbolic link.
    return set(map(spelling, [*given, *(os.path.realpath(glob) for glob in given if os.path.isabs(glob))]))
