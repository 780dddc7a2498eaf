"""Which of this machine's projects may go to a server. The hook imports this, so it needs little."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from minutebook.common.folders import with_parents
from minutebook.common.globs import fit_text, spelling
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

    def covers(self, project: str, root: str, is_repository: bool = True) -> bool:
        """A folder that is in no repository also goes with one above it, unless that is the home folder."""
        above = (
            set() if is_repository else set(with_parents(root)) - set(with_parents(os.path.expanduser("~")))
        )
        patterns = [spelling(os.path.expanduser(glob.strip())) for glob in self.globs if glob.strip()]
        return any(
            fit_text(pattern, text) for pattern in patterns for text in {project, root, *above} if text
        )
