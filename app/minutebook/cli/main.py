"""The command group."""

from typing import Any

import click

from minutebook import __version__
from minutebook.cli import output
from minutebook.cli.autostart import service
from minutebook.cli.billing import timesheet
from minutebook.cli.calendar import calendar
from minutebook.cli.catalog import sessions
from minutebook.cli.clients import client, projects
from minutebook.cli.copies import backup, copy_to
from minutebook.cli.corrections import correct
from minutebook.cli.doctor import doctor
from minutebook.cli.hooks import hook, hooks, mcp
from minutebook.cli.maintenance import purge, sweep
from minutebook.cli.report import report
from minutebook.cli.serve import serve
from minutebook.cli.session import session
from minutebook.cli.statements import statement
from minutebook.cli.status import status
from minutebook.cli.sync import sync
from minutebook.cli.tokens import token
from minutebook.cli.usage import usage
from minutebook.errors import MinutebookError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MinutebookError as error:
            raise click.ClickException(output.plain_lines(str(error))) from None


@click.group(
    cls=_Commands,
    commands=[
        report,
        timesheet,
        usage,
        client,
        projects,
        correct,
        statement,
        calendar,
        serve,
        service,
        token,
        sync,
        status,
        sessions,
        session,
        hooks,
        hook,
        mcp,
        doctor,
        sweep,
        purge,
        backup,
        copy_to,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__)
def minutebook() -> None:
    """See when your coding agents really worked. Start with `minutebook report`."""
    output.start_logging()
