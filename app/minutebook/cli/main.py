"""The command group."""

from importlib import import_module
from typing import Any

import click

from minutebook import __version__
from minutebook.cli import output
from minutebook.errors import MinutebookError

# Each command with its module, in the order of the help. Only the one that runs is imported.
COMMANDS = {
    "report": "report",
    "timesheet": "billing",
    "usage": "usage",
    "client": "clients",
    "projects": "clients",
    "correct": "corrections",
    "statement": "statements",
    "calendar": "calendar",
    "serve": "serve",
    "service": "autostart",
    "token": "tokens",
    "sync": "sync",
    "status": "status",
    "sessions": "catalog",
    "session": "session",
    "hooks": "hooks",
    "hook": "hooks",
    "mcp": "hooks",
    "doctor": "doctor",
    "sweep": "maintenance",
    "purge": "maintenance",
    "backup": "copies",
    "copy-to": "copies",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name, click needs them all to suggest one.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            module = import_module(f"minutebook.cli.{COMMANDS[name]}")
            self.add_command(getattr(module, name.replace("-", "_")), name)
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except MinutebookError as error:
            raise click.ClickException(output.plain_lines(str(error))) from None


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__)
def minutebook() -> None:
    """See when your coding agents really worked. Start with `minutebook report`."""
    output.start_logging()
