"""`minutebook calendar`."""

from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.cli.reaching import ask
from minutebook.config.settings import Settings
from minutebook.models import CalendarEvents
from minutebook.timeline.period import DEFAULT_DAYS
from minutebook.timeline.work import Query

if TYPE_CHECKING:
    from minutebook.reports.reports import Reports


@click.command()
@options.no_sync
@options.as_json
@options.with_store_or_server
@options.with_range
def calendar(settings: Settings, query: Query, no_sync: bool, as_json: bool) -> None:
    """Sync, then print the blocks as iCalendar events."""
    parameters = options.range_as_given()
    if not (parameters["days"] or parameters["from"]):
        # The feed's own default is longer.
        parameters |= {"from": query.period.first} if parameters["to"] else {"days": DEFAULT_DAYS}

    async def feed_from_store(reports: "Reports") -> tuple[bytes, str | None]:
        return await reports.calendar(query), await reports.retention_notice(query.period)

    if as_json:
        found = ask(
            settings,
            lambda reports: reports.events(query),
            lambda client: client.call(CalendarEvents, "GET", "/reports/calendar", query=parameters),
            syncs=not no_sync,
        )
        notice = found.notice
        output.print_json({"events": found.events})
    else:
        feed, notice = ask(
            settings,
            feed_from_store,
            lambda client: client.download("/calendar.ics", parameters),
            syncs=not no_sync,
        )
        click.echo(feed, nl=False)
    if notice:
        output.warn(notice)
