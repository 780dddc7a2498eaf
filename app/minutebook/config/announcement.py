"""How a command finds a server that runs on its store, and knows that it would give the same answers.

The server leaves a file in the state folder. Only its user can read that, so it may hold a key.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from minutebook import __version__
from minutebook.common.ids import digest
from minutebook.config import paths
from minutebook.config.settings import Settings

# Besides the agents' own, these move the folders that sync reads.
_FOLDER_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
# No answer depends on these.
_ONLY_FOR_SERVING = {"url", "token", "read_token", "use_server", "allowed_origins"}


class Announcement(Struct):
    host: str
    port: int
    # A command sends the key, which lets it read. It is answered with the proof, which it never sends.
    key: str
    proof: str
    variables: list[str]
    signature: str


class CaughtUp(Struct):
    """A server's word that it has read what has changed, with what a command's own sync would have said."""

    proof: str
    warnings: list[str] = []
    remarks: list[str] = []


def signature(settings: Settings, variables: Iterable[str]) -> str:
    """Stands for all that an answer depends on, besides the store's content."""
    values = {name: value for name, value in asdict(settings).items() if name not in _ONLY_FOR_SERVING}
    values["database"] = _store_of(settings)
    values["set_by_hand"] = sorted(settings.set_by_hand - {*_ONLY_FOR_SERVING, "database"})
    folders = [os.environ.get(name) for name in (*_FOLDER_VARIABLES, *variables)]
    folders += [folder for agent in settings.agents.values() for folder in agent.folders]
    # Installing anything, such as a newer list of prices, changes the folder of the packages.
    installed_at = Path(msgspec.__file__).parents[1].stat().st_mtime_ns
    program = __version__, __file__, installed_at
    places = [folder and os.path.abspath(os.path.expanduser(folder)) for folder in folders]
    return digest(ascii([program, msgspec.to_builtins(values), places, str(settings.zone_or_utc())]))


@contextmanager
def announced(settings: Settings, announcement: Announcement) -> Iterator[None]:
    """Leave the file while this block runs. In a home that can't be written, commands work on the store."""
    file, content = _file_for(settings), msgspec.json.encode(announcement)
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.touch(mode=0o600)
        file.write_bytes(content)
    try:
        yield
    finally:
        # A second server on this store may have taken the file over.
        with suppress(OSError):
            if file.read_bytes() == content:
                file.unlink()


def find_server(settings: Settings) -> Announcement | None:
    """The server on this store, if it has the same version, settings and folders. It may have gone since."""
    try:
        found = msgspec.json.decode(_file_for(settings).read_bytes(), type=Announcement)
    except (OSError, msgspec.DecodeError):
        return None
    return found if found.signature == signature(settings, found.variables) else None


def _store_of(settings: Settings) -> str:
    database = settings.database
    return database if "://" in database else os.path.realpath(os.path.expanduser(database))


def _file_for(settings: Settings) -> Path:
    return paths.state_folder() / f"server-{digest(ascii(_store_of(settings)))}.json"
