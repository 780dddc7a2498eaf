"""`minutebook calendar`."""

import click

from minutebook.cli import options, output
from minutebook.config.settings import Settings
from minutebook.reports import answers
from minutebook.reports.retention import retention_notice
from minutebook.timeline.work import Query


@click.command()
@options.no_sync
@options.as_json
@options.with_settings("database")
@options.with_range
def calendar(settings: Settings, query: Query, no_sync: bool, as_json: bool) -> None:
    """Sync, then print the blocks as iCalendar events."""
    from minutebook.cli.reporting import run_report

    blocks = run_report(settings, no_sync, lambda reports: reports.whole_blocks(query))
    notice = retention_notice(query.period, settings.retention_days, options.clock()())
    if notice:
        output.warn(notice)
    if as_json:
        output.print_json({"events": [answers.project_block(block) for block in blocks]})
    else:
        from minutebook.reports.calendar import write

        click.echo(write(blocks, notice), nl=False)
