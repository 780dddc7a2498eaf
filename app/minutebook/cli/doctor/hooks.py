"""Whether an agent's hooks are installed, and whether they arrive."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from minutebook.agents.base.agent import Agent
from minutebook.agents.base.state import State, Thread
from minutebook.common.clock import MINUTE, format_instant, milliseconds
from minutebook.common.shells import program_of
from minutebook.errors import MinutebookError
from minutebook.hook import trail_files
from minutebook.hook.install import wiring

# An agent may think for a while between two hooks.
_SLACK = 10 * MINUTE


def check_wiring(agent: Agent) -> tuple[bool, str | None]:
    """Whether they are installed and whole, and else the problem, if there is one."""
    try:
        commands = wiring.wired(agent)
        programs = {program_of(command) for command in commands.values()}
        is_up_to_date = wiring.is_up_to_date(agent)
    except (MinutebookError, ValueError) as error:
        return False, str(error)
    advice = f"Run `minutebook hooks install {agent.name}`."
    gone = [program for program in programs if os.path.isabs(program) and not shutil.which(program)]
    if gone:
        return False, f"They run {gone[0]}, which is gone. {advice}"
    if commands and not is_up_to_date:
        return False, f"They differ from those that this Minutebook installs. {advice}"
    return bool(commands), None


def last_arrival(agent: Agent) -> int | None:
    return _changed_at(trail_files.last_hook_file(agent.name))


def last_work(state: State) -> int:
    """The latest work in a transcript that a hook should have come with."""
    if not isinstance(state, Thread):
        return 0
    end = state.last_end
    return max(state.silent_since or 0, end.at if end and end.outcome == "completed" else 0)


def check_arrival(agent: Agent, worked_at: int) -> str | None:
    """The problem, if it has worked without a hook."""
    arrived_at = last_arrival(agent)
    # Work from before the hooks were installed says nothing.
    installed_at = _changed_at(wiring.settings_file(agent)) or 0
    if worked_at <= max(installed_at, arrived_at + _SLACK if arrived_at else 0):
        return None
    latest = f"the last came at {format_instant(arrived_at)}" if arrived_at else "none has ever come"
    return f"It worked at {format_instant(worked_at)}, but {latest}. {wiring.hooks_of(agent).approval}"


def _changed_at(path: Path) -> int | None:
    with suppress(OSError):
        return milliseconds(path.stat().st_mtime_ns)
    return None
