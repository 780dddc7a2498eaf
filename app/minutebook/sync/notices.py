"""What to tell the user about a sync, beside its counts."""

from collections.abc import Iterable

from minutebook.agents.base.reader import Role
from minutebook.common.text import counted
from minutebook.sync import discovery
from minutebook.sync.result import SyncResult


def summary(result: SyncResult) -> str:
    text = (
        f"Read {counted(result.files, 'transcript')} of {result.found:,}: "
        f"{counted(result.recorded, 'new minute')} in {counted(result.sessions, 'session')}."
    )
    if result.saves:
        text += f" Read {counted(result.saves, 'save')} from editors."
    if result.skipped_unshared:
        text += f" {counted(result.skipped_unshared, 'record')} of other projects stayed on this machine."
    return f"{text} {removals(result)}" if result.removed else text


def removals(result: SyncResult) -> str:
    return f"Removed {counted(result.removed, 'minute')} that an earlier release had counted wrongly."


def problems(result: SyncResult) -> list[str]:
    found = [str(problem) for problem in (*result.errors, *result.warnings, *result.unread)]
    if result.skipped_expired:
        found.append(
            f"Left out {counted(result.skipped_expired, 'record')} past retention. "
            "To keep them, raise `retention_days`."
        )
    if result.skipped_future:
        found.append(
            f"Left out {counted(result.skipped_future, 'record')} dated over a day ahead. "
            "A later sync reads them, once the clock has reached their day."
        )
    if result.skipped_foreign:
        found.append(
            f"Left out {counted(result.skipped_foreign, 'record')} of sessions that the server has as "
            "another person's. A session keeps the person that first stored it."
        )
    return found


def where_we_looked(searched: Iterable[discovery.SearchPath]) -> str:
    lines = [
        f"  {place.agent.label:<12} {place.path}"
        for place in searched
        if holds_work(place) and place.agent.is_worth_naming()
    ]
    return "\n".join(["No transcripts were found. Minutebook looked in:", *lines])


def holds_work(searched: discovery.SearchPath) -> bool:
    kind = searched.agent.kind_of(searched.path.relative_to(searched.root).as_posix())
    return kind is None or kind.role is not Role.TITLES
