"""The command group."""

from importlib import import_module
from typing import Any

import click

from minutebook import __version__
from minutebook.cli import output
from minutebook.errors import MinutebookError

# The commands by task, in the order of the help, each with its module. Only the one that runs is imported.
_TASKS = {
    "Start here": {
        "report": "report",
        "serve": "serve",
        "setup": "setup",
        "status": "status",
        "doctor": "doctor",
    },
    "Look into the work": {
        "summary": "report",
        "sessions": "sessions",
        "session": "sessions",
        "usage": "usage",
        "calendar": "report",
    },
    "Bill clients": {
        "projects": "clients",
        "client": "clients",
        "timesheet": "timesheet",
        "correct": "corrections",
        "statement": "statements",
    },
    "Connect agents, machines and people": {
        "hooks": "hooks",
        "service": "serve",
        "sync": "sync",
        "token": "people",
        "person": "people",
    },
    "Look after the store": {
        "backup": "store",
        "restore": "store",
        "copy-to": "store",
        "sweep": "store",
        "purge": "store",
    },
    "Run by the agents": {"hook": "hooks", "statusline": "hooks", "mcp": "hooks"},
}
COMMANDS = {name: module for commands in _TASKS.values() for name, module in commands.items()}
# The flags that a command's help lists first.
_EVERYDAY = ["month", "week", "days", "first", "last", "client", "project", "ticket", "by", "form", "explain"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For an unknown name, click needs them all to suggest one.
        for name in [cmd_name] if cmd_name in COMMANDS else COMMANDS:
            module = import_module(f"minutebook.cli.commands.{COMMANDS[name]}")
            command = getattr(module, name.replace("-", "_"))
            command.params.sort(key=lambda flag: _EVERYDAY.index(flag.name) if flag.name in _EVERYDAY else 99)
            self.add_command(command, name)
        return super().get_command(ctx, cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, COMMANDS))
        for task, names in _TASKS.items():
            rows = []
            for name in names:
                if command := self.get_command(ctx, name):
                    rows.append((name.ljust(name_width), command.get_short_help_str(limit=200)))
            with formatter.section(task):
                formatter.write_dl(rows)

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
