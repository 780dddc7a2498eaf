"""`minutebook summary`."""

from typing import Literal

import click

from minutebook.cli import options, output
from minutebook.cli.backend import Backend, with_backend
from minutebook.cli.options import ChosenRange


@click.command()
@click.option(
    "--by", type=click.Choice(["day", "week"], case_sensitive=False), default="day", show_default=True
)
@options.as_json
@with_backend(syncs=True)
@options.with_range
def summary(backend: Backend, chosen: ChosenRange, by: Literal["day", "week"], as_json: bool) -> None:
    """Sync, then say what was done, as Markdown for a stand-up."""
    found = backend.summary(by, **chosen.asked)
    if as_json:
        output.print_json(found)
    elif found.parts:
        click.echo(found.markdown, nl=False)
    else:
        output.tell(f"No work from {chosen.period}.")
    if found.notice:
        output.warn(found.notice)
