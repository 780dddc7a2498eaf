"""Keep event streams and long polls from taking the file descriptors that everything else needs."""

import logging
import time

from minutebook.common.systems import descriptor_limit
from minutebook.errors import Unavailable

log = logging.getLogger(__name__)

# For the store, for sync, and for the requests that are answered at once.
_RESERVED = 256
_LOG_SECONDS = 60


class ConnectionLimit:
    def __init__(self) -> None:
        # The requests that are under way, each on a connection of its own. `Edge` counts them.
        self.under_way = 0
        self._quiet_until = 0.0

    def require(self) -> None:
        """Refuse a request that would hold its connection, if too few would be left."""
        limit = descriptor_limit()
        if self.under_way <= max(limit - _RESERVED, limit // 2):
            return
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _LOG_SECONDS
            log.warning(
                "Refusing event streams and long polls, with %d connections and a limit of %d open files. "
                "Raise it with `ulimit -n`, or with LimitNOFILE in systemd.",
                self.under_way,
                limit,
            )
        raise Unavailable(
            "The server has too many open connections for another stream.", "too_many_subscribers"
        )
