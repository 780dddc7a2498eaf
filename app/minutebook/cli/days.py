"""Days as people name them in flags: `today`, `--month last` or `--week this`."""

import calendar
import functools
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

import click

from minutebook.common.values import MAX_DAYS

Command = Callable[..., Any]

_DAYS_AGO = {"today": 0, "yesterday": 1}


class DaysAgo(int):
    """A date that `with_backend` settles, since a server's day may not be this machine's."""


class _Date(click.DateTime):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (ago := _DAYS_AGO.get(str(value).lower())) is not None:
            return DaysAgo(ago)
        return super().convert(value, param, ctx).date()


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
            if month or week:
                given["first"], given["last"] = _month(month, today) if month else _week(week or "", today())
            elif days and not keeps_days:
                given["first"], given["last"] = today() - timedelta(days - 1), today()
            return command(**given)

        flags = [
            click.option("--days", type=click.IntRange(1, MAX_DAYS), metavar="N", help=days_help),
            click.option(
                "--week",
                type=click.Choice(["this", "last"], case_sensitive=False),
                help="From Monday to Sunday.",
            ),
            click.option("--month", metavar="MONTH", help="A whole month: 2026-08, this or last."),
            date_option("--from", "first", help="The first day: 2026-08-18, today or yesterday."),
            date_option("--to", "last", help="The last day."),
        ]
        decorated: Command = choose
        for flag in reversed(flags):
            decorated = flag(decorated)
        return decorated

    return decorate
