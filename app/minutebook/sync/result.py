"""The counts of one sync."""

from msgspec import Struct

from minutebook.agents.base.reader import Role
from minutebook.common.text import counted
from minutebook.messages.delivery import Receipt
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
        elif file.role is not Role.TITLES:
            self.files += 1

    def count_receipt(self, receipt: Receipt) -> None:
        self.recorded += receipt.recorded
        self.removed += receipt.removed
        self.skipped_expired += receipt.skipped_expired
        self.skipped_future += receipt.skipped_future
        self.skipped_purged += receipt.skipped_purged
        self.skipped_foreign += receipt.skipped_foreign
        self.skipped_unshared += receipt.skipped_unshared
