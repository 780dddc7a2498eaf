"""Which branch a worktree had at an instant, from git's log of checkouts. An unknown one is empty."""

import re
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from minutebook.common.clock import SECOND
from minutebook.common.values import storable

# The log has commits' subjects too, which are left alone.
_ENTRY = re.compile(r"^(\S+) [^\t\n]*> (\d+) [+-]\d+(?:\t(.*))?$", re.MULTILINE)
_CHECKOUT = re.compile(r"checkout: moving from (\S+) to (\S+)")
_REBASE_START = re.compile(r"(?:rebase|pull)[^:]*\(start\): .*")
_REBASE_END = re.compile(r"(?:rebase|pull)[^:]*: returning to refs/heads/(\S+)")
# A commit, or what the `HEAD` file of a reftable repository has in place of a branch.
_NO_BRANCH = re.compile(r"[0-9a-f]{40,64}|\.invalid")


class _Move(NamedTuple):
    at: int
    # A checkout names the branch that it leaves, by its name after any rename. A rebase doesn't.
    left: str | None
    reached: str


class Checkouts:
    def __init__(self, git: Path | None) -> None:
        entries = _ENTRY.findall(_text_of(git / "logs/HEAD")) if git else []
        current = _present_branch(git) if git else ""
        moves = sorted(_moves(entries, current), key=lambda move: move.at)
        self._instants = [move.at for move in moves]
        self._branches = [
            _before(move, moves[index - 1] if index else move) for index, move in enumerate(moves)
        ]
        self._branches.append(current)
        # A log that doesn't begin with the repository has lost its oldest entries to `git gc`.
        is_cut = entries and entries[0][0].strip("0")
        self._known_from = int(entries[0][1]) * SECOND if is_cut else 0

    def branch_at(self, instant: int) -> str:
        branch = self._branches[bisect_right(self._instants, instant)]
        return "" if instant < self._known_from or _NO_BRANCH.fullmatch(branch) else storable(branch)


def _moves(entries: list[tuple[str, str, str]], current: str) -> list[_Move]:
    """`git rebase main other` changes the branch too. Only its end says to which, if it has ended."""
    moves = []
    for _, seconds, text in entries:
        if checkout := _CHECKOUT.fullmatch(text):
            moves.append(_Move(int(seconds) * SECOND, *checkout.groups()))
        elif _REBASE_START.fullmatch(text):
            moves.append(_Move(int(seconds) * SECOND, None, current))
        elif (end := _REBASE_END.fullmatch(text)) and moves and moves[-1].left is None:
            moves[-1] = moves[-1]._replace(reached=end[1])
    return moves


def _before(move: _Move, previous: _Move) -> str:
    return previous.reached if move.left is None else move.left


def _present_branch(git: Path) -> str:
    """During a rebase, `HEAD` is detached."""
    names = (
        _text_of(git / name).strip() for name in ("rebase-merge/head-name", "rebase-apply/head-name", "HEAD")
    )
    name = next(filter(None, names), "")
    return "" if name == "detached HEAD" else name.removeprefix("ref: ").removeprefix("refs/heads/")


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return path.read_text(encoding="utf-8", errors="replace")
    return ""
