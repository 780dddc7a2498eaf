"""What a store of any format calls this machine. This needs no engine, which is slow to import."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from minutebook.store.db import permissions

_LATEST_FILES = "SELECT machine, path FROM checkpoints ORDER BY mtime_ns DESC LIMIT 1000"


def name_in(database: str, host_name: str) -> str:
    """The name under which this machine's transcripts were last read. Of several, the host's wins."""
    store = Path(os.path.abspath(os.path.expanduser(database)))
    names = []
    with suppress(sqlite3.Error, OSError, ValueError):
        address = permissions.address_to_read(store)
        if store.is_file():
            with closing(sqlite3.connect(address, uri=True)) as connection:
                names = [name for name, path in connection.execute(_LATEST_FILES) if os.path.exists(path)]
    return host_name if host_name in names or not names else names[0]
