"""Run Minutebook and its peers under a throwaway home folder."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx

MINUTEBOOK = str(Path(sys.executable).with_name("minutebook"))
# Any answer but 503 will do. `qwen serve` answers /health before it is ready.
_PROBE = "/workspaces/-/sessions/live-state"
_QUIET = {"DO_NOT_TRACK": "1", "NO_UPDATE_NOTIFIER": "1", "TZ": "UTC", "LANG": "C.UTF-8"}


@dataclass
class Server:
    url: str
    process: subprocess.Popen[bytes]


class Sandbox:
    """Commands inherit nothing but PATH. `transcripts` is a home folder whose `.claude` is linked in."""

    def __init__(self, transcripts: Path | None = None, **environment: str) -> None:
        self.home = Path(tempfile.mkdtemp(prefix="minutebook-"))
        self.environment = {"HOME": str(self.home), "PATH": os.environ["PATH"], **_QUIET, **environment}
        self.database = self.home / ".local/share/minutebook/minutebook.db"
        if transcripts:
            (self.home / ".claude").symlink_to(transcripts.absolute() / ".claude")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.home, ignore_errors=True)

    def run(self, *command: str | Path, stdin: bytes = b"") -> bytes:
        done = subprocess.run(command, env=self.environment, cwd=self.home, input=stdin, capture_output=True)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stderr.decode()[-2000:]}")
        return done.stdout

    def serve(self, *flags: str) -> AbstractContextManager[Server]:
        return self.listening(MINUTEBOOK, "serve", "--port", "{port}", *flags)

    @contextmanager
    def listening(self, *command: str | Path) -> Iterator[Server]:
        """Start a server on a free port, and wait until it answers."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        words, log = [str(word).replace("{port}", str(port)) for word in command], self.home / f"{port}.log"
        with log.open("wb") as file:
            process = subprocess.Popen(
                words, env=self.environment, cwd=self.home, stdout=file, stderr=file, start_new_session=True
            )
        try:
            while not _answers(url := f"http://127.0.0.1:{port}"):
                if process.poll() is not None:
                    raise SystemExit(f"{words} stopped:\n{log.read_text()[-2000:]}")
                time.sleep(0.05)
            yield Server(url, process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _answers(url: str) -> bool:
    try:
        return httpx.get(url + _PROBE, timeout=60, verify=False, trust_env=False).status_code != 503
    except httpx.TransportError:
        return False
