"""Whether a hook's folder is in a shared project. Reading git's settings would triple each hook's time."""

import hashlib
import time
from contextlib import suppress

from minutebook.config import paths
from minutebook.config.sharing import Sharing

_TRUSTED_SECONDS = 600


def is_shared(folder: str, sharing: Sharing) -> bool:
    if not (folder and sharing.globs):
        return False
    verdicts = paths.state_folder() / "shared-folders"
    file = verdicts / hashlib.sha256(ascii((folder, sharing.globs)).encode()).hexdigest()
    with suppress(OSError):
        if 0 <= time.time() - file.stat().st_mtime < _TRUSTED_SECONDS:
            return file.read_bytes() == b"yes"

    from minutebook.sync.projects import Sites

    site = Sites().of(folder)
    verdict = sharing.covers(site.project, site.root)
    with suppress(OSError):
        verdicts.mkdir(mode=0o700, exist_ok=True)
        file.write_bytes(b"yes" if verdict else b"no")
    return verdict
