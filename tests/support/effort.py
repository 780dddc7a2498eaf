"""How many cases a property test tries."""

import os

# `conftest.py` sets this from `--all`.
is_full = False


def cases(count):
    """That many with `--all`, and else a quarter. `FUZZ=20` makes it twenty times as many."""
    return (count if is_full else max(count // 4, 1)) * int(os.environ.get("FUZZ", 1))
