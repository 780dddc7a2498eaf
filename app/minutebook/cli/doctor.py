"""`minutebook doctor`."""

import asyncio
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from minutebook import paths
from minutebook.agents import AGENTS
from minutebook.cli import options, output
from minutebook.settings import Settings
from minutebook.values import counted, plain

if TYPE_CHECKING:
    from minutebook.checkup import Checkup

# Whether it is fine (None if it is neither fine nor wrong), what, and how it stands.
Line = tuple[bool | None, str, str]

_MARKS = {True: ("✓", "green"), False: ("!", "yellow"), None: ("·", None)}


@click.command()
@options.as_json
@options.with_settings("database", "url", "token")
def doctor(settings: Settings, as_json: bool) -> None:
    """Show what is found, wired and failing."""
    from minutebook.checkup import examine

    found = asyncio.run(examine(settings))
    if as_json:
        output.print_json(found)
    else:
        for fine, what, text in _lines(found):
            click.echo(f"{click.style(*_MARKS[fine])} {what:<13} {plain(text)}")
    if found.store.error:
        raise SystemExit(1)


def _lines(found: "Checkup") -> Iterator[Line]:
    yield True, "Settings", found.settings_file or f"The defaults; there is no {paths.config_file()}"
    for what, place in (("Store", found.store), ("Server", found.server)):
        if place.error:
            yield False, what, place.error
        elif place.reachable:
            own, last = counted(place.files, "file"), place.last_sync_at or "never"
            yield (
                bool(place.files) or None,
                what,
                f"{place.location} has {own} from here; last sync by anyone {last}",
            )
        else:
            yield None, what, f"{place.location} doesn't exist yet"
    for each in found.agents:
        label = AGENTS[each.agent].label
        if not each.exists:
            yield None, label, f"There is no {each.folder}"
            continue
        yield bool(each.files) or None, label, f"{counted(each.files, 'transcript')} in {each.folder}"
        if each.hooks_wired or each.hooks_problem:
            yield each.hooks_wired, "  hooks", each.hooks_problem or "Installed"
        else:
            yield None, "  hooks", f"Not installed; `minutebook hooks install {each.agent}` adds them"
        if each.unknown_types:
            types = ", ".join(f"{name} ({count:,})" for name, count in sorted(each.unknown_types.items()))
            yield False, "  records", f"Unknown types, not counted as work: {types}"
    for problem in found.unreadable:
        yield False, "Unreadable", str(problem)
    if failure := found.last_hook_failure:
        yield False, "Hook failure", f"Last at {failure.at}, in {failure.source}: {failure.error}"
    else:
        yield True, "Hook failure", "None recorded"
