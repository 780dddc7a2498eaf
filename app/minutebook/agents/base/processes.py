"""The agents' processes on this machine."""

from minutebook.common.clock import SECOND

# The system knows a process's start only roughly.
_START_TOLERANCE = 5 * SECOND


def is_alive(pid: int, seen_at: int) -> bool:
    """Whether this user's process that had this id at that time is still there. Ids are reused."""
    import psutil  # slow to import, and most commands never ask

    if pid <= 0:
        return False
    try:
        process = psutil.Process(pid)
        started_at = process.create_time() * SECOND
        if process.status() == psutil.STATUS_ZOMBIE or started_at > seen_at + _START_TOLERANCE:
            return False
        return process.username() == psutil.Process().username()
    except psutil.Error:
        return False
