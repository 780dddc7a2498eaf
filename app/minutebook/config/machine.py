"""This machine's name: the first that it had, since a laptop's host name can follow its network."""

import socket
from contextlib import suppress
from pathlib import Path

from minutebook.config import paths


def name() -> str:
    return kept_name() or socket.gethostname()


def kept_name() -> str | None:
    with suppress(OSError):
        return _file().read_text(encoding="utf-8-sig", errors="replace").strip() or None
    return None


def keep(chosen: str) -> None:
    """Keep a name, unless there is one. In a home that can't be written, the host's name stands in."""
    with suppress(OSError):
        _file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _file().open("x", encoding="utf-8", errors="replace") as file:
            file.write(chosen)


def _file() -> Path:
    return paths.state_folder() / "machine"
