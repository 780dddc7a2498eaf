"""`minutebook status`."""

import math
import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import click
from msgspec import Struct

from minutebook.cli import options, output
from minutebook.cli.output import TableRow
from minutebook.cli.shortcut import LoopbackClient
from minutebook.common.clock import MINUTE, SECOND, parse_instant
from minutebook.common.network import loopback_address
from minutebook.common.text import duration, rough_duration
from minutebook.config.settings import Settings
from minutebook.config.sharing import is_personal_token
from minutebook.errors import MinutebookError
from minutebook.models import Limit
from minutebook.protocol import CatalogRow, SessionState

if TYPE_CHECKING:
    from minutebook.client import Client

_Client: TypeAlias = "Client | LoopbackClient"

_WATCH_SECONDS = 2
# In the order in which they are listed, each with its colour.
_STATES: dict[SessionState, str | None] = {
    "waiting": "yellow",
    "finished": "cyan",
    "running": "green",
    "idle": None,
}
_OFFLINE = "minutebook is offline"


class _Status(Struct):
    sessions: list[CatalogRow]
    limits: list[Limit]


_Show = Callable[[_Status, int], None]


@click.command()
@click.option("--watch", is_flag=True, help="Keep it up to date, until Ctrl-C.")
@click.option("--line", is_flag=True, help="One line for a status bar. It is empty while all are idle.")
@click.option("--person", help="On a team's server, only this person's.")
@options.as_json
@options.with_settings("url", "token")
def status(settings: Settings, watch: bool, line: bool, person: str | None, as_json: bool) -> None:
    """Ask the server who is waiting for you, who is running, and how much of your limits is used."""
    if line and as_json:
        raise click.UsageError("Choose one of --line and --json.")
    # A bar has no room to say whose wait it is, so it counts only one's own, also for an admin.
    is_own = line and not person and is_personal_token(settings.token)
    show = _print_json if as_json else _print_line if line else _print_tables
    with closing(_connect(settings, timeout=5 if line or watch else 30)) as client:

        @cache
        def whose() -> str | None:
            return client.whoami().person if is_own else person

        def ask() -> _Status:
            return _Status(_live_rows(client, whose()), [] if line else client.limits(whose()))

        if watch:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
            with suppress(KeyboardInterrupt):
                _watch(ask, show)
            return
        try:
            show(ask(), options.clock()())
        except MinutebookError:
            if line:
                # A bar shows no stderr, and an empty line would say that nobody waits.
                click.echo(_OFFLINE)
            raise


def _connect(settings: Settings, timeout: float) -> _Client:
    if address := loopback_address(settings.url):
        return LoopbackClient(*address, settings.token_for_reading, timeout)
    from minutebook.client import Client  # slow to import

    return Client(settings.url, settings.token_for_reading, timeout=timeout)


def _watch(ask: Callable[[], _Status], show: _Show) -> None:
    """A terminal's table is drawn again in place. Anything else gets each change."""
    clock = options.clock()
    redraws = show is _print_tables and sys.stdout.isatty()
    shown: object = None
    while True:
        try:
            found = ask()
            current: object = _summary(found.sessions, clock()) if show is _print_line else found
        except MinutebookError as error:
            # A server that is down may come back, but a wrong token stays wrong.
            if error.status < 500:
                raise
            current = error.code
            if current != shown:
                _print_failure(error, show, redraws)
        else:
            if redraws:
                click.clear()
            if redraws or current != shown:
                show(found, clock())
        shown = current
        time.sleep(_WATCH_SECONDS)


def _print_failure(error: MinutebookError, show: _Show, redraws: bool) -> None:
    if redraws:
        click.clear()
    if show is _print_line:
        click.echo(_OFFLINE)
    else:
        output.tell(f"{error} Trying again.")


def _live_rows(client: _Client, person: str | None) -> list[CatalogRow]:
    """The longest wait comes first. The other states keep the most recently active first."""

    def place(row: CatalogRow) -> tuple[int, str]:
        state = row.state or "idle"
        return list(_STATES).index(state), (row.state_since or "") if state == "waiting" else ""

    return sorted(client.sessions(live=True, person=person), key=place)


def _label(row: CatalogRow) -> str:
    if row.is_waiting_for_permission:
        return "waiting for permission, or running" if row.may_be_running else "waiting for permission"
    if row.is_waiting_for_user_question:
        return "waiting for an answer"
    return _outcome(row)


def _outcome(row: CatalogRow) -> str:
    """Its state, with a failed turn told apart from a finished one."""
    return "failed" if row.state == "finished" and row.has_turn_error else row.state or "idle"


def _how_long(row: CatalogRow, now: int) -> str:
    if row.state_since is None:
        return ""
    elapsed = max(now - parse_instant(row.state_since), 0)
    return f"{elapsed // SECOND}s" if elapsed < MINUTE else duration(elapsed // MINUTE)


def _summary(rows: list[CatalogRow], now: int) -> str:
    """It has nothing of the user's text, which a status bar might obey."""
    parts = []
    for state in ("waiting", "failed", "finished", "running"):
        these = [row for row in rows if _outcome(row) == state]
        if these:
            longest = _how_long(these[0], now) if state == "waiting" else ""
            parts.append(f"{len(these)} {state} ({longest})" if longest else f"{len(these)} {state}")
    return ", ".join(parts)


def _print_json(found: _Status, _now: int) -> None:
    output.print_json(found)


def _print_line(found: _Status, now: int) -> None:
    click.echo(_summary(found.sessions, now))


def _print_tables(found: _Status, now: int) -> None:
    _print_sessions(found.sessions, now)
    if found.limits:
        click.echo()
        _print_limits(found.limits, now)


def _print_limits(limits: list[Limit], now: int) -> None:
    has_people = output.names_people(limit.person for limit in limits)
    lines = []
    for limit in limits:
        left = math.ceil((parse_instant(limit.resets_at) - now) / MINUTE)
        age = (now - parse_instant(limit.seen_at)) // MINUTE
        whose = [limit.person if has_people else "", limit.agent, rough_duration(limit.window_minutes)]
        times = [rough_duration(max(left, 0)), f"{rough_duration(age)} ago" if age > 0 else "just now"]
        color = "red" if limit.used_percent >= 100 else None
        lines.append(TableRow(*whose, f"{int(limit.used_percent)}%", *times, color=color))
    output.print_table(["Person", "Agent", "Limit", "Used", "Resets in", "Seen"], lines, right={2, 3, 4})


def _print_sessions(rows: list[CatalogRow], now: int) -> None:
    if not rows:
        click.echo("No session is live.")
        return
    has_people = output.names_people(row.person for row in rows)
    lines = []
    for row in rows:
        # The folder is named only where it tells two clones of a project apart.
        has_twin = any(
            each.project == row.project and each.workspace_cwd != row.workspace_cwd for each in rows
        )
        place = row.workspace_cwd if has_twin else row.project
        whose = [row.person if has_people else "", row.agent, place, row.branch or ""]
        cells = [_label(row), _how_long(row, now), *whose, row.display_name or row.session_id]
        lines.append(TableRow(*cells, color=_STATES[row.state or "idle"]))
    output.print_table(["State", "For", "Person", "Agent", "Project", "Branch", "Session"], lines, right={1})
