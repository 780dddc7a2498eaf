"""Options that several commands share."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import urlsplit

import click
import msgspec

from minutebook.agents import AGENTS
from minutebook.cli import output
from minutebook.cli.days import with_days
from minutebook.common.clock import Clock, system_clock
from minutebook.common.network import is_loopback
from minutebook.common.values import MAX_GAP
from minutebook.config import machine
from minutebook.config.loading import load_settings
from minutebook.config.settings import Settings, find_zone
from minutebook.errors import BadSetting, InvalidInput
from minutebook.models.queries import Range
from minutebook.timeline.period import DEFAULT_DAYS, Period, choose_period

T = TypeVar("T")
Command = Callable[..., Any]


def stacked(*decorators: Command) -> Command:
    """One decorator for these, as if they stood above each other."""
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _check_zone(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    if name:
        with usage_errors():
            find_zone(name)
    return name


time_zone = click.option(
    "--tz", metavar="NAME", callback=_check_zone, help="The IANA time zone that days follow."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
no_sync = click.option("--no-sync", is_flag=True, help="Don't read this machine's transcripts.")

_SETTING_FLAGS = {
    "database": ("STORE", "A file, or a postgresql:// URL."),
    "url": ("URL", "The server to talk to."),
    "token": ("TEXT", "The bearer token."),
    "read_token": ("TEXT", "A bearer token that can only read."),
    "timezone": ("NAME", "The IANA time zone of reports."),
    "gap_minutes": ("N", "The longest pause within a block."),
    "retention_days": ("N", "How long to keep minutes; 0 keeps everything."),
    "stale_minutes": ("N", "The silence after which a session counts as abandoned."),
    "machine": ("NAME", "The name to store for this machine."),
    "person": ("NAME", "Whose time it is."),
}


def clock() -> Clock:
    """The system's clock, unless the caller passed another as the context's object."""
    chosen: Clock | None = click.get_current_context().obj
    return chosen or system_clock


@contextmanager
def usage_errors() -> Iterator[None]:
    """Turn bad input into a usage error, around code whose input all comes from the flags."""
    try:
        yield
    except InvalidInput as error:
        raise click.UsageError(str(error)) from None


def amount(text: str) -> Decimal:
    """A flag's sum of money. Click 8.2 would drop the message of a `ValueError`."""
    try:
        return Decimal(text)
    except InvalidOperation:
        raise click.BadParameter("Expected a number such as 95.50, with a point and no currency.") from None


def checked(fields: dict[str, Any], kind: type[T]) -> T:
    """Flags as a request, held to the limits that its route would hold it to."""
    try:
        return msgspec.json.decode(msgspec.json.encode(fields), type=kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise click.UsageError(str(error).replace("`$.", "`")) from None


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Add a flag for each of these settings, and pass the command `settings` instead."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def load(**options: Any) -> Any:
            machine.keep_name()
            try:
                settings = load_settings(**{name: options.pop(name) for name in names})
            except BadSetting as error:
                if error.code == "bad_flag":
                    raise click.UsageError(str(error)) from None
                raise
            return command(settings=settings, **options)

        decorated: Command = load
        for name in reversed(names):
            metavar, text = _SETTING_FLAGS[name]
            decorated = click.option("--" + name.replace("_", "-"), metavar=metavar, help=text)(decorated)
        return decorated

    return decorate


def uses_server(settings: Settings, flag: bool | None) -> bool:
    """Whether to go through the server. It warns a user who may expect its figures, and won't get them."""
    names_a_store = click.get_current_context().params["database"] is not None
    if flag and names_a_store:
        raise click.UsageError("Give either --server or --database, not both.")
    if flag is not None or names_a_store:
        return bool(flag)
    if not settings.use_server and not is_loopback(urlsplit(settings.url).hostname or ""):
        output.warn(
            f"This uses this machine's own store, and not the server at {settings.url}, so its figures may "
            "differ. Set `use_server = true`, or pass --server or --no-server."
        )
    return settings.use_server


def warn_of_own_store(settings: Settings) -> None:
    """Warn a user of a server that this command only ever works on a store."""
    if settings.use_server and click.get_current_context().params["database"] is None:
        output.warn(f"This works on this machine's own store. For that of {settings.url}, run it there.")


class ChosenRange(NamedTuple):
    """A range from the flags. `asked` has only what they say, and a server fills in the rest."""

    asked: Range
    # What that comes to by this machine's settings, for messages.
    period: Period


def with_range(command: Command) -> Command:
    """Add the options of a range, and pass the command `chosen` instead. It goes under `with_backend`."""

    @functools.wraps(command)
    def choose(**options: Any) -> Any:
        asked = cast(Range, {name: options.pop(name) for name in Range.__annotations__})
        with usage_errors():
            zone = options["backend"].settings.zone(asked["tz"])
            period = choose_period(clock()(), zone, asked["days"], asked["first"], asked["last"])
        return command(chosen=ChosenRange(asked, period), **options)

    decorated: Command = stacked(
        with_days(f"The last N days, today included; {DEFAULT_DAYS} by default."),
        time_zone,
        click.option(
            "--gap", type=click.IntRange(0, MAX_GAP), metavar="N", help="The longest pause in a block."
        ),
        click.option("--project", help="Only this project, or root folder."),
        click.option("--agent", help=f"Only this agent, such as {', '.join(AGENTS)}."),
        click.option("--machine", help="Only this machine."),
        click.option("--person", help="Only this person."),
    )(choose)
    return decorated
