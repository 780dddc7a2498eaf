"""Some agents say nothing when a shell command is approved. But it then runs as a new child of theirs."""

from contextlib import suppress
from itertools import takewhile

import psutil
from msgspec.structs import replace

from minutebook.common import processes
from minutebook.hook.trails import Trail
from minutebook.messages.signals import Signal


class Approval:
    """Watches for the approval of the request that ends a trail."""

    def __init__(self, trail: Trail) -> None:
        self._trail = trail
        self.request = trail.latest
        # Several commands may wait at once.
        self._commands = len(list(takewhile(trail.hooks.asks_for_shell, reversed(trail.events))))
        self._runs = False
        self._seemed_to_run = False
        self._changes = 0

    @staticmethod
    def can_watch(trail: Trail) -> bool:
        return (
            trail.process is not None and not trail.is_over and trail.hooks.asks_for_shell(trail.events[-1])
        )

    def look(self) -> None:
        # Two looks must agree, since the agent has brief children too, and a hook lags behind its tool.
        seems_to_run = self._count_new_children() >= self._commands
        if seems_to_run == self._seemed_to_run != self._runs:
            self._runs = seems_to_run
            self._changes += 1
        self._seemed_to_run = seems_to_run

    def signal(self) -> Signal:
        """The wait or its end, dated just after the request, so that any later hook outranks it."""
        at = self.request.at + self._changes
        if self._runs:
            return replace(self.request, kind="tool", at=at, misses_approval=False)
        return replace(self.request, at=at, since=self.request.at, misses_approval=False)

    def _count_new_children(self) -> int:
        first_request = self._trail.events[-self._commands].process
        if self._trail.process is None or first_request is None:
            return 0
        count = 0
        with suppress(psutil.Error):
            for child in self._trail.process.children():
                with suppress(psutil.Error):
                    is_new = processes.start_of(child) > first_request.hook_start
                    count += is_new and processes.is_alive(child) and self._is_this_sessions(child)
        return count

    def _is_this_sessions(self, child: psutil.Process) -> bool:
        variable = self._trail.hooks.session_variable
        if variable is None:
            return True
        own_id = self.request.subagent or self.request.session_id
        return processes.variable_of(child, variable, if_hidden=own_id) == own_id
