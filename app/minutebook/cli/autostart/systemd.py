"""A systemd user unit."""

import os

import platformdirs

from minutebook.cli.autostart.job import LoginJob
from minutebook.cli.autostart.managers import Manager, run, try_to_run


class Systemd(Manager):
    _UNIT = "minutebook.service"
    log = "journalctl --user -u minutebook"

    def __init__(self) -> None:
        self.file = platformdirs.user_config_path() / "systemd" / "user" / self._UNIT

    def describe(self, job: LoginJob) -> bytes:
        program, *arguments = job.command
        # Variables are expanded in a command's arguments, and nowhere else.
        words = [program, *(word.replace("$", "$$") for word in arguments)]
        lines = [
            "[Unit]",
            f"Description=Minutebook {job.role}",
            "",
            "[Service]",
            f"ExecStart={' '.join(map(_quoted, words))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.environment.items()),
            "Restart=on-failure",
            "RestartSec=10",
            "",
            "[Install]",
            "WantedBy=default.target",
            "",
        ]
        return os.fsencode("\n".join(lines))

    def is_running(self) -> bool:
        return try_to_run("systemctl", "--user", "is-active", self._UNIT).strip() == "active"

    def advice(self) -> str | None:
        lingers = try_to_run("loginctl", "show-user", str(os.getuid()), "--property=Linger", "--value")
        if lingers.strip() != "no":
            return None
        return "It stops when you log out, as from SSH. To keep it going, run `loginctl enable-linger`."

    def _start(self) -> None:
        run("systemctl", "--user", "daemon-reload")
        run("systemctl", "--user", "enable", self._UNIT)
        run("systemctl", "--user", "restart", self._UNIT)

    def _stop(self) -> None:
        try_to_run("systemctl", "--user", "disable", "--now", self._UNIT)


def _quoted(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r"), ("%", "%%")):
        word = word.replace(special, escaped)
    return f'"{word}"'
