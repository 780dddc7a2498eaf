"""The sync that a hook leaves behind. However many hooks fire, one runs and at most one more waits."""

import fcntl

from minutebook import paths
from minutebook.hook import failures


def main() -> None:
    folder = paths.state_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "sync-next.lock").open("w") as queue, (folder / "sync.lock").open("w") as turn:
        try:
            fcntl.flock(queue, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return  # the one that waits will see what we would have
        fcntl.flock(turn, fcntl.LOCK_EX)
        fcntl.flock(queue, fcntl.LOCK_UN)
        try:
            _sync()
        except Exception as error:
            failures.record("sync", str(error) or type(error).__name__)


def _sync() -> None:
    import asyncio

    from minutebook.client import Client
    from minutebook.settings import load_settings
    from minutebook.sync.remote import ServerSink
    from minutebook.sync.syncer import Syncer

    settings = load_settings()
    with Client(settings.url, settings.token) as client:
        result = asyncio.run(Syncer(ServerSink(client), settings).run())
    if result.errors:
        failures.record("sync", str(result.errors[0]))


if __name__ == "__main__":
    main()
