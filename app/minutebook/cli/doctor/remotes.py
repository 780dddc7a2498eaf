"""Repositories whose remote gives an odd name. A new one would orphan globs, so a move is suggested."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from minutebook.agents.base.remotes import project_name
from minutebook.common import shells
from minutebook.models import ProjectInfo

_AZURE_BY_SSH = re.compile(r"v3/([^/]+/[^/]+)/([^/]+)")


def suggested_moves(projects: Sequence[ProjectInfo]) -> Iterator[str]:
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
