"""This machine's name: the first that it had, since a laptop's host name can follow its network."""

import socket
from contextlib import suppress
from pathlib import Path

from minutebook.config import paths


def name() -> str:
    with suppress(OSError):
        return _file().read_text(encoding="utf-8-sig", errors="replace").strip() or socket.gethostname()
    return socket.gethostname()


def keep_name() -> None:
    """Keep the host's name, unless one is kept. In a home that can't be written, it stands in each time."""
    with suppress(OSError):
        _file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _file().open("x", encoding="utf-8", errors="replace") as file:
            file.write(socket.gethostname())


def _file() -> Path:
    return paths.state_folder() / "machine"
