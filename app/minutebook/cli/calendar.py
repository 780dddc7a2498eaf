"""`minutebook calendar`."""

from typing import TYPE_CHECKING

import click

from minutebook.cli import options, output
from minutebook.config.settings import Settings
from minutebook.reports import answers
from minutebook.timeline.blocks import WorkBlock
from minutebook.timeline.work import Query

if TYPE_CHECKING:
    from minutebook.reports.reports import Reports


@click.command()
@options.no_sync
@options.as_json
@options.with_settings("database")
@options.with_range
def calendar(settings: Settings, query: Query, no_sync: bool, as_json: bool) -> None:
    """Sync, then print the blocks as iCalendar events."""
    from minutebook.cli.reporting import run_report

    async def load(reports: "Reports") -> tuple[list[WorkBlock], str | None]:
        return await reports.whole_blocks(query), await reports.retention_notice(query.period)

    blocks, notice = run_report(settings, no_sync, load)
    if notice:
        output.warn(notice)
    if as_json:
        output.print_json({"events": [answers.project_block(block) for block in blocks]})
    else:
        from minutebook.reports.calendar import write

        click.echo(write(blocks, notice), nl=False)
