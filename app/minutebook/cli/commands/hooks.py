"""`minutebook hooks`, and the commands that agents run: `hook`, `statusline` and `mcp`."""

import os
from collections.abc import Callable

import click

from minutebook.agents import AGENTS
from minutebook.agents.base.agent import Agent
from minutebook.cli import options, output
from minutebook.config import paths
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError

_WITH_HOOKS = {name: agent for name, agent in AGENTS.items() if agent.hooks}

_agents = click.argument("names", metavar="[AGENT]...", nargs=-1, type=click.Choice(list(_WITH_HOOKS)))


@click.group()
def hooks() -> None:
    """Let the agents tell Minutebook when they run and when they wait."""


@hooks.command()
@_agents
@options.as_json
def install(names: tuple[str, ...], as_json: bool) -> None:
    """Add the hooks, for the agents named or for all that are on this machine."""
    from minutebook.hook import wiring

    present = [agent for agent in _WITH_HOOKS.values() if agent.main_root().is_dir()]
    agents = [AGENTS[name] for name in names] or present
    if not agents:
        folders = ", ".join(
            str(agent.main_root()) for agent in _WITH_HOOKS.values() if agent.is_worth_naming()
        )
        raise MinutebookError(f"None of {folders} exists. Name an agent to install its hooks anyway.")
    if any(os.environ.get(f"MINUTEBOOK_{name}") for name in ("URL", "TOKEN")):
        output.warn(
            f"Hooks may not see this shell's variables. Put `url` and `token` in {paths.config_file()}."
        )
    _change(
        agents, wiring.install, as_json, "Installed in {file}. {approval}", "Already installed in {file}."
    )


@hooks.command()
@_agents
@options.as_json
def uninstall(names: tuple[str, ...], as_json: bool) -> None:
    """Remove Minutebook's hooks and its status line, and no others."""
    from minutebook.hook import wiring

    known = [
        agent
        for agent in _WITH_HOOKS.values()
        if agent.is_worth_naming() or wiring.settings_file(agent).exists()
    ]
    agents = [AGENTS[name] for name in names] or known
    _change(agents, wiring.uninstall, as_json, "Removed from {file}.", "None to remove.")


def _change(
    agents: list[Agent], change: Callable[[Agent], bool], as_json: bool, done: str, same: str
) -> None:
    from minutebook.hook import wiring

    results = []
    for agent in agents:
        file = str(wiring.settings_file(agent))
        changed = False
        problem = None
        try:
            changed = change(agent)
            if events := wiring.edited(agent):
                output.warn(f"Your own command for {', '.join(events)} in {file} was left as it is.")
        except MinutebookError as error:
            problem = str(error)
        template = done if changed else same
        message = problem or template.format(file=file, approval=wiring.hooks_of(agent).approval)
        results.append({"agent": agent.name, "file": file, "changed": changed, "error": problem})
        if problem or not as_json:
            click.echo(output.plain_lines(f"{agent.label}: {message}".expandtabs(4)), err=bool(problem))
    if as_json:
        output.print_json({"agents": results})
    if any(result["error"] for result in results):
        raise SystemExit(1)


@click.command()
@click.argument("agent")
def hook(agent: str) -> None:
    """Send one event from stdin to the server. The agents run this; it prints nothing and exits 0."""
    from minutebook.hook import send

    send.run(agent)


@click.command()
def statusline() -> None:
    """Print Claude Code's status line: your time today, the session's cost, its limits, and who waits."""
    from minutebook.hook.statusline import run

    run()


@click.command()
@options.with_settings("url", "token")
def mcp(settings: Settings) -> None:
    """Serve the MCP tools, with which an agent records its session and reads its history."""
    from minutebook.mcp.server import create_server

    create_server(settings).run()
