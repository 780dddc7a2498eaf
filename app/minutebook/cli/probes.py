"""What `doctor` looks at outside the store: the hooks, the notifications and the repositories' remotes."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from minutebook.agents.base.agent import Agent
from minutebook.agents.base.places import project_name
from minutebook.agents.base.state import State, Thread
from minutebook.common import shells
from minutebook.common.clock import MINUTE, Clock, format_instant, milliseconds
from minutebook.common.ids import digest
from minutebook.common.shells import program_of
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError
from minutebook.hook import trail_files, wiring
from minutebook.models import ProjectInfo
from minutebook.notify import notifier, targets
from minutebook.notify.notifier import send_and_record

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


class TargetCheck(Struct):
    """A target, by its address's scheme. `failed_at` is None for an address that is wrong in itself."""

    target: str
    error: str | None = None
    failed_at: str | None = None


def check_targets(settings: Settings, clock: Clock, sends_test: bool) -> list[TargetCheck]:
    checks = {url: TargetCheck(targets.name_of(url), targets.problem_with(url)) for url in settings.notify}
    usable = [url for url, check in checks.items() if check.error is None]
    if sends_test:
        text = f"This is a test from {settings.machine}."
        with ThreadPoolExecutor() as pool:
            problems = pool.map(lambda url: send_and_record(url, "Minutebook", text, clock), usable)
            for url, problem in zip(usable, problems, strict=True):
                checks[url].error = problem
    failures = notifier.read_record().failures
    for url in usable:
        if failure := failures.get(digest(url)):
            checks[url].error = failure.error
            checks[url].failed_at = format_instant(failure.at)
    return list(checks.values())


_AZURE_BY_SSH = re.compile(r"v3/([^/]+/[^/]+)/([^/]+)")


def suggested_moves(projects: Sequence[ProjectInfo]) -> Iterator[str]:
    """Advice for repositories whose remote gives an odd name. Renaming them unasked would orphan globs."""
    names = {project.name for project in projects}
    for project in projects:
        by_https = _AZURE_BY_SSH.sub(r"\1/_git/\2", project.name, count=1)
        if by_https != project.name and by_https in names:
            yield _suggestion(project.name, by_https, "as Azure DevOps spells it for SSH")
        elif full_name := next(
            filter(None, (_without_shortcut(project.name, root) for root in project.roots)), None
        ):
            yield _suggestion(project.name, full_name, "by way of git's `insteadOf`")


def _without_shortcut(name: str, root: str) -> str | None:
    """The name that a repository here has once git's `insteadOf` is applied, if that is another."""
    from dulwich.config import ConfigFile, StackedConfig, apply_instead_of

    with suppress(OSError, ValueError, KeyError):
        own = ConfigFile.from_path(Path(root, ".git/config"))
        url = own.get((b"remote", b"origin"), b"url").decode()
        for config in (own, *StackedConfig.default_backends()):
            full_name = project_name(apply_instead_of(config, url))
            if full_name != project_name(url) and name in (root, project_name(url)):
                return full_name
    return None


def _suggestion(name: str, other: str, how: str) -> str:
    command = shells.as_typed(["minutebook", "correct", "move", "--project", name, "--to", other])
    return f"The project {name!r} is {other!r}, {how}. To give it that name, run `{command}`."
