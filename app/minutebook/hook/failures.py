"""A hook must stay silent, so its last failure is kept in a file for `doctor`."""

import json
import os
import time
from pathlib import Path

from minutebook.config import paths


def file() -> Path:
    return paths.state_folder() / "last-hook-failure.json"


def record(source: str, error: str) -> None:
    file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = file().with_suffix(f".{os.getpid()}")
    at = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime())
    partial.write_text(json.dumps({"at": at, "source": source, "error": error.strip()[:1000]}))
    partial.replace(file())
