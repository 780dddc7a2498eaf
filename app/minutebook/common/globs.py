"""Globs of projects and their folders, as clients and `shared_projects` have them."""

from enum import IntEnum
from fnmatch import fnmatchcase
from functools import lru_cache

from minutebook.common.folders import comparable, composed, is_absolute, is_on_windows, normalize_folder


class Fit(IntEnum):
    """How well a glob fits a project. The best fit wins."""

    NONE = 0
    GLOB = 1
    NAMES_ROOT = 2
    NAMES_PROJECT = 3


@lru_cache(maxsize=4096)
def spelling(glob: str) -> str:
    """The glob as roots are spelt, except that it may go on past a worktree's folder."""
    glob = composed(normalize_folder(glob))
    return glob[0].upper() + glob[1:] if is_absolute(glob) else glob


@lru_cache(maxsize=2**16)
def fit_text(pattern: str, text: str) -> Fit:
    if is_on_windows(text):
        # A glob such as `*\acme\*` doesn't show whose it is.
        pattern = pattern.replace("\\", "/").casefold()
    pattern, text = comparable(pattern), comparable(text)
    # `X/*` also matches `X`.
    top = pattern[:-2] if pattern.endswith(("/*", "\\*")) else pattern
    if text in (pattern, top):
        return Fit.NAMES_ROOT
    return Fit.GLOB if fnmatchcase(text, pattern) or fnmatchcase(text, top) else Fit.NONE
