"""The manager of login services that this system has."""

from collections.abc import Callable

from minutebook.cli.autostart.launchd import Launchd
from minutebook.cli.autostart.managers import Manager
from minutebook.cli.autostart.systemd import Systemd
from minutebook.cli.autostart.task_scheduler import TaskScheduler
from minutebook.common import systems


def this_systems_manager() -> Manager:
    kind: Callable[[], Manager] = systems.choose(linux=Systemd, macos=Launchd, windows=TaskScheduler)
    return kind()
