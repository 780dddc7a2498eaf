"""Give a command its backend: this machine's store, or a server. The command can't tell which."""

import functools
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import date, timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

import click

from minutebook.calls import BackendCalls
from minutebook.calls.describing import Request, SyncCaller
from minutebook.cli import options, output
from minutebook.cli.options import Command, DaysAgo
from minutebook.common.clock import to_datetime
from minutebook.config.announcement import find_server
from minutebook.config.settings import Settings
from minutebook.errors import InvalidInput, MinutebookError, unless_refused

if TYPE_CHECKING:
    from minutebook.cli.shortcut import Shortcut
    from minutebook.cli.syncing import OpenStore

T = TypeVar("T")


class Backend(BackendCalls, SyncCaller, ExitStack):
    """What a command asks. It is opened at its first use, and with `syncs`, gets this machine's work then."""

    def __init__(self, settings: Settings, syncs: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self._syncs = syncs
        # Set it before the first call, if no work before this instant can change what the command prints.
        self.needs_work_from: int | None = None
        # Whether its sync was the first to read transcripts on this machine.
        self.was_first_sync = False

    def zone(self, tz: str | None = None) -> ZoneInfo:
        """The zone that times are typed and shown in: that of the backend's reports."""
        return self.settings.zone(tz)

    def full_id(self, given: str) -> str:
        """The id of the one session whose id begins so, or else what was given."""
        with unless_refused("session_not_found"):
            return self.session(given).id
        rows = (row for archived in (False, True) for row in self.sessions(q=given, archived=archived))
        found = sorted(row.session_id for row in rows if row.session_id.startswith(given))
        if len(found) > 1:
            raise InvalidInput(f"{len(found):,} sessions' ids begin so, such as {found[0]} and {found[1]}.")
        return found[0] if found else given

    def whose_time(self, person: str | None) -> str:
        """The heading for people's own time in a report: You, unless it is another person's or a team's."""
        names = [person] if person else []
        with unless_refused("admins_only"):
            names = names or [each.name for each in self.people() if each.has_work]
        if len(names) > 1:
            return "Everyone"
        return names[0] if names and names[0] != self.whoami(self.settings.named_person).person else "You"

    def today(self, tz: str | None = None) -> date:
        return to_datetime(options.clock()()).astimezone(self.zone(tz)).date()


class OnStore(Backend):
    """This machine's own store, opened in this process."""

    def send(self, request: Request[T]) -> T:
        return self.opened.run(lambda local: local.send(request))

    @cached_property
    def opened(self) -> "OpenStore":
        from minutebook.cli.syncing import OpenStore

        store = self.enter_context(OpenStore(self.settings, options.clock()))
        if self._syncs:
            self.was_first_sync = store.sync(self.needs_work_from)
        return store


class OnStoreOrItsServer(OnStore):
    """This machine's own store. What only reads goes to a server that runs on it, while that works."""

    def send(self, request: Request[T]) -> T:
        if request.method == "GET" and "opened" not in vars(self) and self._shortcut:
            # The store says why, if the request itself is wrong.
            with suppress(MinutebookError):
                return self._shortcut.send(request)
        return super().send(request)

    @cached_property
    def _shortcut(self) -> "Shortcut | None":
        server = find_server(self.settings)
        if server is None:
            return None
        from minutebook.cli.shortcut import Shortcut

        shortcut = self.enter_context(closing(Shortcut(server)))
        try:
            caught_up = shortcut.catch_up(options.clock()(), self._syncs)
        except MinutebookError:
            return None
        self._syncs = False
        output.tell_of_sync(caught_up.warnings, caught_up.remarks)
        return shortcut


class OnServer(Backend):
    """The server at `url`."""

    def send(self, request: Request[T]) -> T:
        return self._client.send(request)

    def zone(self, tz: str | None = None) -> ZoneInfo:
        return self.settings.zone(tz or self.whoami().timezone)

    @cached_property
    def _client(self) -> SyncCaller:
        from minutebook.client import Client

        settings = self.settings
        client = self.enter_context(Client(settings.url, settings.token_for_reading, timeout=120))
        can_only_read = settings.read_token and not settings.token
        if self._syncs and not can_only_read:
            from minutebook.cli.syncing import sync_to_server

            self.was_first_sync = sync_to_server(settings, options.clock())
        return client


def with_backend(*, syncs: bool = False) -> Callable[[Command], Command]:
    """Add `--json` and the flags that choose a backend. The command gets `as_json` and `backend`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def connect(settings: Settings, server: bool | None, no_sync: bool = False, **given: Any) -> Any:
            on_store = OnStore if server is False else OnStoreOrItsServer
            kind = OnServer if options.uses_server(settings, server) else on_store
            with kind(settings, syncs and not no_sync) as backend:
                for name, value in given.items():
                    if isinstance(value, DaysAgo):
                        given[name] = backend.today(given.get("tz")) - timedelta(value)
                return command(backend=backend, **given)

        text = (
            "Work through the server at --url, as `use_server` does. "
            "By default, only a server on this machine's store is asked. --no-server asks none."
        )
        with_flag = click.option("--server/--no-server", default=None, help=text)(connect)
        decorated = options.with_settings("database", "url", "token")(with_flag)
        return options.as_json(options.no_sync(decorated) if syncs else decorated)

    return decorate
