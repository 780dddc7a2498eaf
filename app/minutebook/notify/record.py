"""What has been sent, and what has failed. It is a file, shared by this user's servers and collectors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock
from msgspec import Struct

from minutebook.config import paths


class FailedMessage(Struct):
    at: int
    error: str


class SendingRecord(Struct):
    # When each session was last spoken of, by its id's digest. All that happened before that is old news.
    told_at: dict[str, int] = {}
    # By the digest of the target's address, until a message gets through.
    failures: dict[str, FailedMessage] = {}


def _file() -> Path:
    return paths.state_folder() / "notifications.json"


def read() -> SendingRecord:
    try:
        return msgspec.json.decode(_file().read_bytes(), type=SendingRecord)
    except (OSError, msgspec.DecodeError):
        return SendingRecord()


@contextmanager
def changing() -> Iterator[SendingRecord]:
    file = _file()
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        record = read()
        yield record
        partial = file.with_suffix(".new")
        partial.touch(mode=0o600)
        partial.write_bytes(msgspec.json.encode(record))
        partial.replace(file)
