"""What to tell the user about a sync, beside its counts."""

from minutebook.sync import discovery
from minutebook.sync.syncer import SyncResult
from minutebook.values import counted


def summary(result: SyncResult) -> str:
    return (
        f"Read {counted(result.files, 'transcript')} of {result.found:,}: "
        f"{counted(result.recorded, 'new minute')} in {counted(result.sessions, 'session')}."
    )


def problems(result: SyncResult) -> list[str]:
    found = [str(problem) for problem in (*result.errors, *result.warnings)]
    if result.skipped_expired:
        found.append(
            f"Left out {counted(result.skipped_expired, 'record')} past retention. "
            "To keep them, raise `retention_days` and run `minutebook sync --full`."
        )
    if result.skipped_future:
        found.append(
            f"Left out {counted(result.skipped_future, 'record')} dated over a day ahead. "
            "If the clock is wrong, set it and run `minutebook sync --full`."
        )
    return found


def where_we_looked() -> str:
    lines = [f"  {agent.label:<12} {place}" for agent, place in discovery.places() if not place.suffix]
    return "\n".join(["No transcripts were found. Minutebook looked in:", *lines])
