"""What a correction or an import does to the amounts, as a table."""

from collections.abc import Sequence

import click

from minutebook.cli import output
from minutebook.cli.commands.timesheet import time_and_amounts
from minutebook.cli.output import TableRow
from minutebook.models import Effect


def print_effects(effects: Sequence[Effect]) -> None:
    if effects:
        output.print_table(["Client", "Days", "Before", "After"], [*map(_line, effects)], right={2, 3})
    else:
        click.echo("No amount changes.")


def _line(effect: Effect) -> TableRow:
    client = f"{effect.client}, by a supplement to {effect.statement}" if effect.statement else effect.client
    first, last = effect.first_date, effect.last_date
    days = str(first) if first == last else f"{first} to {last}"
    return TableRow([client, days, time_and_amounts(effect.before), time_and_amounts(effect.after)])
