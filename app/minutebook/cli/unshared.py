"""What stays on this machine, since `shared_projects` doesn't cover it."""

import json
from glob import escape
from typing import Unpack

from minutebook.common.clock import Clock
from minutebook.common.text import duration
from minutebook.config import paths
from minutebook.config.settings import Settings
from minutebook.models import ProjectInfo
from minutebook.models.queries import Range

_MOST_NAMED = 10


def has_yet_to_choose(settings: Settings) -> bool:
    return settings.shared_projects is None and settings.sharing is not None


async def unshared_projects(settings: Settings, clock: Clock, **asked: Unpack[Range]) -> list[ProjectInfo]:
    """Those with time in this machine's own store, the largest first."""
    sharing = settings.sharing
    if sharing is None or settings.has_no_store_yet:
        return []
    from minutebook.backend.local import LocalBackend
    from minutebook.store.db.database import open_store

    async with open_store(settings.database) as store:
        backend = LocalBackend(store, settings, clock)
        # A store that has tokens is the server's own, and nothing in it has stayed behind.
        found = [] if await backend.tokens() else await backend.projects(**asked)
    kept = [
        project
        for project in found
        if not sharing.covers(project.name, *project.roots) and minutes_of(project)
    ]
    return sorted(kept, key=minutes_of, reverse=True)


def minutes_of(project: ProjectInfo) -> int:
    return max(project.minutes, project.editor_minutes)


def what_stays(projects: list[ProjectInfo]) -> str:
    named = [f"{project.name!r} ({duration(minutes_of(project))})" for project in projects[:_MOST_NAMED]]
    more = f" and {len(projects) - _MOST_NAMED} more" if len(projects) > _MOST_NAMED else ""
    return (
        f"These projects aren't shared, and stay on this machine: {', '.join(named)}{more}. "
        "`minutebook report --no-server` has them."
    )


def how_to_choose(projects: list[ProjectInfo]) -> str:
    lines = [f"  {project.name}  {duration(minutes_of(project))}" for project in projects]
    example = json.dumps([escape(project.name) for project in projects[:1]] or ["acme/*"], ensure_ascii=False)
    return "\n".join(
        [
            "Nothing was sent, since you haven't chosen which projects the server may see.",
            *(["This machine has:", *lines] if lines else []),
            f"Run `minutebook setup`, or put a line like this at the top of {paths.config_file()}:",
            f"  shared_projects = {example}",
        ]
    )
