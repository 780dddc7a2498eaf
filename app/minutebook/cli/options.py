"""Options that several commands share."""

import calendar
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple, TypeVar, cast
from urllib.parse import urlsplit

import click

from minutebook.cli import output
from minutebook.common.clock import MINUTE, MINUTES_A_DAY, Clock, system_clock
from minutebook.common.network import is_loopback
from minutebook.common.values import MAX_DAYS, MAX_GAP, within_limits
from minutebook.config import sources
from minutebook.config.loading import load_settings
from minutebook.config.settings import Settings, find_zone
from minutebook.errors import BadSetting, InvalidInput
from minutebook.models.queries import Range
from minutebook.timeline.period import DEFAULT_DAYS, Period, choose_period

T = TypeVar("T")
Command = Callable[..., Any]

_DAYS_AGO = {"today": 0, "yesterday": 1}


class DaysAgo(int):
    """A date that `with_backend` settles, since a server's day may not be this machine's."""


class _Date(click.DateTime):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (ago := _DAYS_AGO.get(str(value).lower())) is not None:
            return DaysAgo(ago)
        return super().convert(value, param, ctx).date()


def stacked(*decorators: Command) -> Callable[[Command], Command]:
    """One decorator for these, as if they stood above each other."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def choice(*names: str) -> "click.Choice[str]":
    """One of these names, in any letter case."""
    return click.Choice(names, case_sensitive=False)


def date_option(*names: str, help: str) -> Command:
    return click.option(*names, type=_Date(["%Y-%m-%d"]), metavar="DATE", help=help)


def _month(name: str, today: Callable[[], date]) -> tuple[date, date]:
    if name.lower() in ("this", "last"):
        first = today().replace(day=1)
        first = (first - timedelta(1)).replace(day=1) if name.lower() == "last" else first
    else:
        try:
            first = date(*map(int, f"{name}-1".split("-")))
        except (ValueError, TypeError, OverflowError):
            raise click.BadParameter(
                "Give a month such as 2026-08, `this` or `last`.", param_hint="--month"
            ) from None
    return first, first.replace(day=calendar.monthrange(first.year, first.month)[1])


def _week(name: str, today: date) -> tuple[date, date]:
    monday = today - timedelta(today.weekday() + (7 if name == "last" else 0))
    return monday, monday + timedelta(6)


def with_days(days_help: str = "The last N days, today included.", keeps_days: bool = True) -> Command:
    """Add every way to name days. The command gets `first` and `last`, and `days` if it `keeps_days`.

    It goes under `with_backend`.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def choose(month: str | None, week: str | None, **given: Any) -> Any:
            days = given["days"] if keeps_days else given.pop("days")
            ways = {
                "--days": days,
                "--week": week,
                "--month": month,
                "--from and --to": given["first"] or given["last"],
            }
            if len(given_ways := [name for name, value in ways.items() if value]) > 1:
                raise click.UsageError(f"Give either {given_ways[0]} or {given_ways[1]}, not both.")
            today = functools.partial(given["backend"].today, given["tz"])
            if month:
                given["first"], given["last"] = _month(month, today)
            elif week:
                given["first"], given["last"] = _week(week, today())
            elif days and not keeps_days:
                given["first"], given["last"] = today() - timedelta(days - 1), today()
            return command(**given)

        return stacked(
            click.option("--days", type=click.IntRange(1, MAX_DAYS), metavar="N", help=days_help),
            click.option("--week", type=choice("this", "last"), help="From Monday to Sunday."),
            click.option("--month", metavar="MONTH", help="A whole month: 2026-08, this or last."),
            date_option("--from", "first", help="The first day: 2026-08-18, today or yesterday."),
            date_option("--to", "last", help="The last day."),
        )(choose)

    return decorate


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


def output_format(form: str, as_json: bool) -> str:
    """The one format that `--format` and `--json` ask for."""
    if as_json and form not in ("table", "json"):
        raise click.UsageError(f"Give either --json or --format {form}, not both.")
    return "json" if as_json else form


def checked(fields: dict[str, Any], kind: type[T]) -> T:
    """Flags as a request, held to the limits that its route would hold it to."""
    with usage_errors():
        return within_limits(fields, kind)


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Add a flag for each of these settings, and pass the command `settings` instead."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def load(**options: Any) -> Any:
            sources.keep_machine_name()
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


def answers_first(command: Command) -> Command:
    """On a first run, let a command print before older transcripts are read. It goes under `with_range`."""

    @functools.wraps(command)
    def hurry(**options: Any) -> Any:
        backend, chosen = options["backend"], options["chosen"]
        if not options.get("session_id"):
            # A pause and a person's attention reach into the range from before it, and so may a long turn.
            gap = max(backend.settings.gap_minutes, chosen.asked["gap"] or 0)
            margin = gap + backend.settings.attention_minutes + MINUTES_A_DAY
            backend.needs_work_from = (chosen.period.span[0] - margin) * MINUTE
        return command(**options)

    return hurry


def with_range(command: Command) -> Command:
    """Add the options of a range, and pass the command `chosen` instead. It goes under `with_backend`."""

    @functools.wraps(command)
    def choose(**options: Any) -> Any:
        asked = cast(Range, {name: options.pop(name) for name in Range.__annotations__})
        with usage_errors():
            zone = options["backend"].settings.zone(asked["tz"])
            period = choose_period(clock()(), zone, asked["days"], asked["first"], asked["last"])
        return command(chosen=ChosenRange(asked, period), **options)

    return stacked(
        with_days(f"The last N days, today included; {DEFAULT_DAYS} by default."),
        time_zone,
        click.option(
            "--gap", type=click.IntRange(0, MAX_GAP), metavar="N", help="The longest pause in a block."
        ),
        click.option("--project", help="Only this project, by its name or its folder."),
        click.option("--agent", help="Only this agent, such as claude or codex."),
        click.option("--machine", help="Only this machine."),
        click.option("--person", help="Only this person."),
    )(choose)
