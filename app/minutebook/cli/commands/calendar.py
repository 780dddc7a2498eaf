"""`minutebook calendar`."""

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.options import ChosenRange
from minutebook.models.queries import Range
from minutebook.timeline.period import DEFAULT_DAYS


@click.command()
@options.as_json
@with_backend(syncs=True)
@options.with_range
def calendar(backend: Backend, chosen: ChosenRange, as_json: bool) -> None:
    """Sync, then print the blocks as iCalendar events."""
    if as_json:
        found = backend.calendar(**chosen.asked)
        output.print_json({"events": found.events})
        notices = [found.notice] if found.notice else []
    else:
        feed = backend.calendar_file(**_with_length(chosen))
        click.echo(feed.content, nl=False)
        notices = feed.notices
    for notice in notices:
        output.warn(notice)


def _with_length(chosen: ChosenRange) -> Range:
    """The range with a command's default length, since the feed's own is longer."""
    asked = chosen.asked
    if asked["days"] or asked["first"]:
        return asked
    if asked["last"]:
        return asked | {"first": chosen.period.first}
    return asked | {"days": DEFAULT_DAYS}
