"""The counts of one sync, and what to tell the user beside them."""

from collections.abc import Iterable

from msgspec import Struct

from minutebook.agents.base.reader import Role
from minutebook.common.text import counted
from minutebook.messages import Receipt
from minutebook.sync import discovery
from minutebook.sync.discovery import FileProblem, not_understood
from minutebook.sync.reading import Reading


class SyncResult(Struct):
    """What a sync did. `files` were read, out of those `found`. `warnings` name the files with bad lines."""

    found: int = 0
    files: int = 0
    sessions: int = 0
    recorded: int = 0
    skipped_expired: int = 0
    skipped_future: int = 0
    skipped_purged: int = 0
    bad_lines: int = 0
    warnings: list[FileProblem] = []
    errors: list[FileProblem] = []
    removed: int = 0
    skipped_foreign: int = 0
    # What looks like transcripts, and no reader takes.
    unread: list[FileProblem] = []
    # Those that were read from the editors' histories, new or not.
    saves: int = 0
    skipped_unshared: int = 0

    def count_reading(self, reading: Reading) -> None:
        file = reading.transcript
        for cause, lines in reading.skipped.items():
            self.bad_lines += lines
            self.warnings.append(FileProblem(file.name, f"Skipped {counted(lines, 'line')}: {cause}"))
        if (since := reading.state.not_understood_since) is not None:
            stray = not_understood(file.name, file.agent, since, file.mtime_ns)
            self.unread.append(FileProblem(stray.path, stray.error))
        if reading.denial:
            self.warnings.append(FileProblem(file.name, reading.denial))
        if reading.error:
            self.errors.append(FileProblem(file.name, reading.error))
        elif file.role is not Role.EXTRAS:
            self.files += 1

    def count_receipt(self, receipt: Receipt) -> None:
        self.recorded += receipt.recorded
        self.removed += receipt.removed
        self.skipped_expired += receipt.skipped_expired
        self.skipped_future += receipt.skipped_future
        self.skipped_purged += receipt.skipped_purged
        self.skipped_foreign += receipt.skipped_foreign
        self.skipped_unshared += receipt.skipped_unshared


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


def if_nothing_was_found(result: SyncResult, searched: Iterable[discovery.SearchPath]) -> list[str]:
    return [] if result.found or result.saves else [where_we_looked(searched)]


def where_we_looked(searched: Iterable[discovery.SearchPath]) -> str:
    lines = [
        f"  {place.agent.label:<12} {place.path}"
        for place in searched
        if holds_work(place) and place.agent.is_worth_naming()
    ]
    return "\n".join(["No transcripts were found. Minutebook looked in:", *lines])


def holds_work(searched: discovery.SearchPath) -> bool:
    kind = searched.agent.kind_of(searched.path.relative_to(searched.root).as_posix())
    return kind is None or kind.role is not Role.EXTRAS
