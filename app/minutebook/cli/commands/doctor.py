"""`minutebook doctor`."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import click

from minutebook.agents import AGENTS
from minutebook.cli import options, output
from minutebook.cli.commands.store import why_held
from minutebook.cli.unshared import what_stays
from minutebook.common.text import counted, plain
from minutebook.config import paths
from minutebook.config.settings import Settings
from minutebook.errors import MinutebookError
from minutebook.notify.targets import advice_after_a_test

if TYPE_CHECKING:
    from minutebook.cli.checkup import AgentCheck, Checkup, SinkCheck
    from minutebook.cli.probes import TargetCheck


class _Finding(NamedTuple):
    """`is_fine` is None for something that is neither fine nor wrong."""

    is_fine: bool | None
    subject: str
    text: str


_MARKS = {True: ("✓", "green"), False: ("!", "yellow"), None: ("·", None)}


@click.command()
@click.option("--notify", "sends_test", is_flag=True, help="Send a test message to each target in `notify`.")
@click.option(
    "--repair", "repairs", is_flag=True, help="Make afresh what the store derives from its minutes."
)
@options.as_json
@options.with_settings("database", "url", "token")
def doctor(settings: Settings, sends_test: bool, repairs: bool, as_json: bool) -> None:
    """Show what is found, wired and failing."""
    from minutebook.cli.checkup import examine

    if sends_test and not settings.notify:
        raise MinutebookError(
            f'There is nobody to tell. Put `notify = ["desktop://"]` in {paths.config_file()}.'
        )
    found = asyncio.run(examine(settings, options.clock(), sends_test, repairs))
    if as_json:
        output.print_json(found)
    else:
        for finding in [*_findings(found), *_notify_findings(found.notify, sends_test)]:
            mark = click.style(*_MARKS[finding.is_fine])
            click.echo(f"{mark} {finding.subject:<13} {plain(finding.text)}")
    if found.store.error or (sends_test and any(check.error for check in found.notify)):
        raise SystemExit(1)


def _findings(found: "Checkup") -> Iterator[_Finding]:
    yield _Finding(
        True, "Settings", found.settings_file or f"The defaults; there is no {paths.config_file()}"
    )
    yield _sink_finding("Store", found.store)
    yield from _drift_findings(found.store)
    yield from _backup_findings(found.store)
    yield _sink_finding("Server", found.server)
    if found.server.backup_error != found.store.backup_error:
        yield from _backup_findings(found.server)
    if found.access_problem:
        yield _Finding(False, "  access", found.access_problem)
    if found.needs_shared_projects:
        yield _Finding(
            False, "  sharing", "Nothing is sent until you choose the projects: run `minutebook setup`"
        )
    if found.unshared_projects:
        yield _Finding(None, "  sharing", what_stays(found.unshared_projects))
    for agent in found.agents:
        yield from _agent_findings(agent)
    for path in found.editor_histories:
        unread = f"The saves in {path} aren't read, since `editors` is false"
        yield _Finding(True, "Editor", path) if found.reads_editors else _Finding(None, "Editor", unread)
    for problem in found.missing_folders:
        yield _Finding(False, "Folder", str(problem))
    sweeps = (found.store.sweep, found.server.sweep)
    for text in dict.fromkeys(why_held(sweep) for sweep in sweeps if sweep and sweep.held_by):
        yield _Finding(None, "Sweep", text)
    for text in found.client_problems:
        yield _Finding(False, "Clients", text)
    for text in dict.fromkeys(check.message for check in found.checks):
        if text not in found.client_problems:
            yield _Finding(False, "Bill", text)
    for text in found.price_problems:
        yield _Finding(False, "Prices", text)
    for problem in found.unreadable:
        yield _Finding(False, "Unreadable", str(problem))
    yield _hook_failure_finding(found)


def _backup_findings(sink: "SinkCheck") -> Iterator[_Finding]:
    if sink.backup_error:
        yield _Finding(False, "  backups", f"Nothing is swept while they fail. {sink.backup_error}")
    elif sink.newest_backup:
        yield _Finding(True, "  backups", f"The newest is {sink.newest_backup}")


def _drift_findings(store: "SinkCheck") -> Iterator[_Finding]:
    if store.repaired:
        hours = counted(store.repaired.hours, "session")
        texts = counted(store.repaired.search_texts, "search text")
        yield _Finding(True, "  derived", f"Repaired the hours of {hours}, and {texts}")
    advice = "`minutebook doctor --repair` puts that right"
    if store.drift and store.drift.hours:
        sessions = counted(store.drift.hours, "session")
        yield _Finding(
            False, "  derived", f"Reports and bills differ from the minutes of {sessions}; {advice}"
        )
    if store.drift and store.drift.search_texts:
        sessions = counted(store.drift.search_texts, "session")
        yield _Finding(False, "  derived", f"Search has the wrong text for {sessions}; {advice}")


def _hook_failure_finding(found: "Checkup") -> _Finding:
    failure = found.last_hook_failure
    if failure is None:
        return _Finding(True, "Hook failure", "None recorded")
    text = f"Last at {failure.at}, in {failure.source}: {failure.error}"
    # A later hook that failed would have replaced this one. A failure's time is cut to the second.
    end_of_that_second = failure.at.replace(".000Z", ".999Z")
    arrivals = [check.last_hook_at for check in found.agents if check.agent == failure.source]
    if any(at and at > end_of_that_second for at in arrivals):
        return _Finding(None, "Hook failure", f"{text} Its hooks have worked since.")
    return _Finding(False, "Hook failure", text)


def _notify_findings(checks: list["TargetCheck"], sent_test: bool) -> Iterator[_Finding]:
    if not checks:
        yield _Finding(None, "Notify", "Nobody is told when an agent waits; the setting `notify` does that")
    for check in checks:
        if check.error:
            when = f" failed at {check.failed_at}" if check.failed_at else ""
            yield _Finding(False, "Notify", f"{check.target}{when}: {check.error}")
        elif sent_test and (advice := advice_after_a_test(check.target)):
            yield _Finding(
                None, "Notify", f"{check.target} took a test message, but can't confirm it. {advice}"
            )
        else:
            news = (
                "took a test message" if sent_test else "has no failure recorded; `doctor --notify` tests it"
            )
            yield _Finding(True, "Notify", f"{check.target} {news}")


def _sink_finding(subject: str, sink: "SinkCheck") -> _Finding:
    if problem := sink.error or sink.sync_error:
        return _Finding(False, subject, problem)
    if not sink.reachable:
        return _Finding(None, subject, f"{sink.location} doesn't exist yet")
    last = sink.last_sync_at or "never"
    text = f"{sink.location} has {counted(sink.files, 'file')} from here; last sync by anyone {last}"
    return _Finding(True if sink.files else None, subject, text)


def _agent_findings(check: "AgentCheck") -> Iterator[_Finding]:
    agent = AGENTS[check.agent]
    if not check.exists:
        yield _Finding(None, agent.label, f"There is no {agent.main_root()}")
        return
    found = f"{counted(check.files, 'transcript')} in {', '.join(check.folders)}"
    if check.unread_files:
        yield _Finding(
            False, agent.label, f"{found}; {counted(check.unread_files, 'file')} there can't be read"
        )
    else:
        yield _Finding(True if check.files else None, agent.label, found)
    if check.hooks_problem:
        yield _Finding(False, "  hooks", check.hooks_problem)
    elif check.hooks_wired and check.last_hook_at:
        yield _Finding(True, "  hooks", f"Installed; the last came at {check.last_hook_at}")
    elif check.hooks_wired:
        yield _Finding(None, "  hooks", "Installed; none has come yet")
    elif agent.hooks:
        yield _Finding(None, "  hooks", f"Not installed; `minutebook hooks install {agent.name}` adds them")
    if check.unknown_types:
        types = ", ".join(f"{name} ({count:,})" for name, count in sorted(check.unknown_types.items()))
        yield _Finding(False, "  records", f"Unknown types, not counted as work: {types}")
