"""`minutebook doctor`."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import click

from minutebook.agents import AGENTS
from minutebook.cli import options, output
from minutebook.common.text import counted, plain
from minutebook.config import paths
from minutebook.config.settings import Settings

if TYPE_CHECKING:
    from minutebook.doctor.checkup import AgentCheck, Checkup, SinkCheck


class _Finding(NamedTuple):
    """`is_fine` is None for something that is neither fine nor wrong."""

    is_fine: bool | None
    subject: str
    text: str


_MARKS = {True: ("✓", "green"), False: ("!", "yellow"), None: ("·", None)}


@click.command()
@options.as_json
@options.with_settings("database", "url", "token")
def doctor(settings: Settings, as_json: bool) -> None:
    """Show what is found, wired and failing."""
    from minutebook.doctor.checkup import examine

    found = asyncio.run(examine(settings, options.clock()))
    if as_json:
        output.print_json(found)
    else:
        for finding in _findings(found):
            mark = click.style(*_MARKS[finding.is_fine])
            click.echo(f"{mark} {finding.subject:<13} {plain(finding.text)}")
    if found.store.error:
        raise SystemExit(1)


def _findings(found: "Checkup") -> Iterator[_Finding]:
    yield _Finding(
        True, "Settings", found.settings_file or f"The defaults; there is no {paths.config_file()}"
    )
    yield _sink_finding("Store", found.store)
    if found.sqlite_warning:
        yield _Finding(None, "  SQLite", found.sqlite_warning)
    yield _sink_finding("Server", found.server)
    for agent in found.agents:
        yield from _agent_findings(agent)
    for problem in found.missing_folders:
        yield _Finding(False, "Folder", str(problem))
    for text in found.client_problems:
        yield _Finding(False, "Clients", text)
    for problem in found.unreadable:
        yield _Finding(False, "Unreadable", str(problem))
    if failure := found.last_hook_failure:
        yield _Finding(False, "Hook failure", f"Last at {failure.at}, in {failure.source}: {failure.error}")
    else:
        yield _Finding(True, "Hook failure", "None recorded")


def _sink_finding(subject: str, sink: "SinkCheck") -> _Finding:
    if sink.error:
        return _Finding(False, subject, sink.error)
    if not sink.reachable:
        return _Finding(None, subject, f"{sink.location} doesn't exist yet")
    last = sink.last_sync_at or "never"
    text = f"{sink.location} has {counted(sink.files, 'file')} from here; last sync by anyone {last}"
    return _Finding(True if sink.files else None, subject, text)


def _agent_findings(check: "AgentCheck") -> Iterator[_Finding]:
    agent = AGENTS[check.agent]
    if not check.exists:
        yield _Finding(None, agent.label, f"There is no {check.folder}")
        return
    yield _Finding(
        True if check.files else None,
        agent.label,
        f"{counted(check.files, 'transcript')} in {', '.join(check.folders)}",
    )
    if check.hooks_wired or check.hooks_problem:
        yield _Finding(check.hooks_wired, "  hooks", check.hooks_problem or "Installed")
    elif agent.hooks:
        yield _Finding(None, "  hooks", f"Not installed; `minutebook hooks install {agent.name}` adds them")
    if check.unknown_types:
        types = ", ".join(f"{name} ({count:,})" for name, count in sorted(check.unknown_types.items()))
        yield _Finding(False, "  records", f"Unknown types, not counted as work: {types}")
