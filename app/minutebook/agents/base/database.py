"""A reader for an SQLite file in which an agent keeps many sessions."""

import sqlite3
from abc import abstractmethod
from contextlib import closing
from pathlib import Path

from minutebook.agents.base.reader import Reader, S, UnreadableFile
from minutebook.messages import Checkpoint


def connect(path: Path) -> closing[sqlite3.Connection]:
    """Open an agent's database for a `with` block, only to read it."""
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=2)
    connection.text_factory = lambda text: text.decode(errors="replace")
    return closing(connection)


class DatabaseReader(Reader[S]):
    """It goes on from its checkpoint, unless the file has been replaced."""

    @abstractmethod
    def read_database(self, connection: sqlite3.Connection) -> None:
        """Take in what has changed since `state`, and bring that up to date."""

    def read(self, checkpoint: Checkpoint | None) -> None:
        self.fingerprint = str(self.path.stat().st_ino)
        if checkpoint and self.still_has(checkpoint):
            self.resume(checkpoint)
        try:
            with connect(self.path) as connection:
                self.read_database(connection)
        except sqlite3.Error as error:
            raise UnreadableFile(f"Not a database that can be read ({error})") from None

    def still_has(self, checkpoint: Checkpoint) -> bool:
        return checkpoint.fingerprint == self.fingerprint
