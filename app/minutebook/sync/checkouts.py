"""Which branch a worktree had at an instant, from git's log of checkouts."""

import re
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path

from minutebook.common.clock import SECOND
from minutebook.common.values import storable

# The log has commits' subjects too, which are left alone.
_CHECKOUT = re.compile(r"> (\d+) [+-]\d+\tcheckout: moving from (\S+) to (\S+)$", re.MULTILINE)
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


class Checkouts:
    def __init__(self, git: Path | None) -> None:
        log = _text_of(git / "logs/HEAD") if git else ""
        moves = sorted(_CHECKOUT.findall(log), key=lambda move: int(move[0]))
        current = _text_of(git / "HEAD").strip().removeprefix("ref: refs/heads/") if git else ""
        self._instants = [int(seconds) * SECOND for seconds, _, _ in moves]
        # Each branch until the checkout that left it. That has its name after any rename.
        self._branches = [*(left for _, left, _ in moves), current]

    def branch_at(self, instant: int) -> str:
        branch = self._branches[bisect_right(self._instants, instant)]
        return "" if _COMMIT.fullmatch(branch) else storable(branch)


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace")
    return ""
