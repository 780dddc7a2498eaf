"""`minutebook setup`."""

import asyncio
from collections.abc import Callable
from glob import escape
from typing import NamedTuple

import click
from msgspec import Struct

from minutebook.agents import AGENTS
from minutebook.agents.base.agent import Agent
from minutebook.cli import options, output, unshared
from minutebook.common.text import duration, plain
from minutebook.config import paths
from minutebook.config.loading import load_settings, save_settings
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError
from minutebook.models import ProjectInfo
from minutebook.notify.targets import DESKTOP


class _Step(NamedTuple):
    name: str
    question: str
    why: str
    is_done: bool
    # It says what it did.
    run: Callable[[], str]


class _Outcome(Struct):
    step: str
    # `done`, `already`, `skipped` or `failed`.
    state: str
    message: str = ""


@click.command()
@click.option("--yes", is_flag=True, help="Do it all, without asking.")
@options.as_json
@options.with_settings()
def setup(settings: Settings, yes: bool, as_json: bool) -> None:
    """Set up sharing, notifications, hooks, a status line and the login service. It asks first."""
    outcomes: list[_Outcome] = []
    if settings.sharing:
        outcomes.append(_take(_sharing(settings, yes), yes, as_json))
    outcomes.append(_take(_notifications(settings), yes, as_json))
    has_new_settings = any(outcome.state == "done" for outcome in outcomes)
    outcomes.append(_take(_hooks(), yes, as_json))
    for agent in AGENTS.values():
        if agent.hooks and agent.hooks.takes_status_line and agent.main_root().is_dir():
            outcomes.append(_take(_status_line(agent), yes, as_json))
    # The service comes last, since it reads the settings as it starts.
    outcomes.append(_take(_service(has_new_settings), yes, as_json))
    text = f"The dashboard is at {settings.url} while the server runs. `minutebook doctor` checks it all."
    output.show(as_json, {"steps": outcomes}, text)
    if any(outcome.state == "failed" for outcome in outcomes):
        raise SystemExit(1)


def _take(step: _Step, yes: bool, as_json: bool) -> _Outcome:
    output.tell(f"{step.name.capitalize()}: {step.why}")
    if step.is_done:
        outcome = _Outcome(step.name, "already", "That is set up already.")
    elif not (yes or click.confirm(f"  {step.question}", default=True, err=True)):
        outcome = _Outcome(step.name, "skipped", "Left as it is.")
    else:
        try:
            outcome = _Outcome(step.name, "done", step.run())
        except MinutebookError as error:
            outcome = _Outcome(step.name, "failed", str(error))
    if not as_json:
        click.echo(output.plain_lines(f"  {outcome.message}\n"))
    return outcome


def _set(name: str, value: object) -> str:
    save_settings({name: value})
    return f"Set `{name}` in {paths.config_file()}."


def _sharing(settings: Settings, yes: bool) -> _Step:
    from minutebook.cli.syncing import sync_once
    from minutebook.ledger.lazy import LazyLedger
    from minutebook.sync.syncer import Syncer

    async def unshared_ones() -> list[ProjectInfo]:
        async with LazyLedger(settings, options.clock()) as own_store:
            await sync_once(Syncer(own_store, settings, options.clock()))
        return await unshared.unshared_projects(settings, options.clock())

    def choose() -> str:
        projects = asyncio.run(unshared_ones())
        if yes or not projects:
            raise MinutebookError(unshared.how_to_choose(projects))
        chosen = [
            escape(project.name)
            for project in projects
            if click.confirm(
                plain(f"  Share {project.name} ({duration(unshared.minutes_of(project))})?"), err=True
            )
        ]
        done = _set("shared_projects", [*(settings.shared_projects or ()), *chosen])
        return f'{done} A glob there, such as "acme/*", shares new projects too.'

    why = f"only the projects that you choose go to {settings.url}. The rest stays on this machine."
    is_done = yes and settings.shared_projects is not None
    return _Step("sharing", "Go through those that aren't shared?", why, is_done, choose)


def _notifications(settings: Settings) -> _Step:
    why = "you can leave the desk, and hear when an agent waits for you or has finished."
    question = "Show them on this desktop?"
    return _Step("notifications", question, why, bool(settings.notify), lambda: _set("notify", [DESKTOP]))


def _hooks() -> _Step:
    from minutebook.hook import wiring

    present = [agent for agent in AGENTS.values() if agent.hooks and agent.main_root().is_dir()]

    def install() -> str:
        said, problems = [], []
        for agent in present:
            try:
                state = (
                    f"Installed. {wiring.hooks_of(agent).approval}"
                    if wiring.install(agent)
                    else "Already installed."
                )
                said.append(f"{agent.label}: {state}".strip())
            except MinutebookError as error:
                problems.append(f"{agent.label}: {error}")
        if problems:
            raise MinutebookError("\n  ".join([*said, *problems]))
        return "\n  ".join(said) or "No agent that takes hooks is here yet. Run this again once there is."

    why = "most agents show that they wait for you only through a hook in their settings."
    names = ", ".join(agent.label for agent in present) or "the agents"
    return _Step("hooks", f"Add them for {names}?", why, False, install)


def _status_line(agent: Agent) -> _Step:
    from minutebook.hook import wiring

    def install() -> str:
        if wiring.has_another_status_line(agent):
            return "You have your own, which stays. It can pipe its input to `minutebook statusline`."
        return "Installed." if wiring.install_status_line(agent) else "Already installed."

    why = f"{agent.label} can show your time today and who else waits, and tells of its limits only there."
    return _Step("statusline", "Add it, unless you have one?", why, False, install)


def _service(has_new_settings: bool) -> _Step:
    from minutebook.cli.autostart import login_job, this_systems_manager

    manager = this_systems_manager()

    def install() -> str:
        job = login_job(load_settings(), is_collector=False)
        manager.install(job)
        return f"The {job.role} starts now, and at each login. {manager.advice() or ''}".strip()

    why = "agents delete old transcripts, and editors old saves, so something must read them in time."
    is_there = manager.file.exists()
    question = "Restart it with the new settings?" if is_there else "Run Minutebook at each login?"
    return _Step("service", question, why, is_there and not has_new_settings, install)
