"""Some agents say nothing when a shell command is approved. But it then runs as a new child of theirs."""

from contextlib import suppress
from itertools import takewhile

import psutil
from msgspec.structs import replace

from minutebook.common import processes
from minutebook.messages.signals import Signal
from minutebook.presence.reading import Note


class Approval:
    """Watches for the approval of the request that ends a note."""

    def __init__(self, note: Note) -> None:
        self._note = note
        self.request = note.latest
        # Several commands may wait at once.
        self._commands = len(list(takewhile(note.hooks.asks_for_shell, reversed(note.events))))
        self._runs = False
        self._seemed_to_run = False
        self._changes = 0

    @staticmethod
    def can_watch(note: Note) -> bool:
        return note.process is not None and not note.is_over and note.hooks.asks_for_shell(note.events[-1])

    def look(self) -> None:
        # Two looks must agree, since the agent has brief children too, and a hook lags behind its tool.
        seems_to_run = self._count_new_children() >= self._commands
        if seems_to_run == self._seemed_to_run != self._runs:
            self._runs = seems_to_run
            self._changes += 1
        self._seemed_to_run = seems_to_run

    def signal(self) -> Signal:
        """It is dated just after the request, so that whatever the agent has said since outranks it."""
        at = self.request.at + self._changes
        if self._runs:
            return replace(self.request, kind="tool", at=at, misses_approval=False)
        return replace(self.request, at=at, since=self.request.at, misses_approval=False)

    def _count_new_children(self) -> int:
        first_request = self._note.events[-self._commands].process
        if self._note.process is None or first_request is None:
            return 0
        count = 0
        with suppress(psutil.Error):
            for child in self._note.process.children():
                with suppress(psutil.Error):
                    is_new = processes.start_of(child) > first_request.hook_start
                    count += is_new and processes.is_alive(child) and self._is_this_sessions(child)
        return count

    def _is_this_sessions(self, child: psutil.Process) -> bool:
        variable = self._note.hooks.session_variable
        if variable is None:
            return True
        return child.environ().get(variable) == (self.request.subagent or self.request.session_id)
