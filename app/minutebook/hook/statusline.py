"""`minutebook statusline`. Claude Code runs it after each change, so it starts as quickly as the hook."""

import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, NoReturn
from urllib.parse import quote, urlencode

from minutebook.common.text import duration, rough_duration
from minutebook.config import sources
from minutebook.hook import send, trail_files

_WINDOW_MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}
# From this share of a limit on, the line says when it resets.
_NEARLY_USED_UP = 80
_PARTS = ("you", "cost", "limits", "waiting")


class _Window(NamedTuple):
    minutes: int
    used_percent: float
    # In seconds since 1970.
    resets_at: float

    def __str__(self) -> str:
        text = f"{rough_duration(self.minutes)} {int(self.used_percent)}%"
        left = rough_duration(math.ceil((self.resets_at - time.time()) / 60))
        return f"{text} (resets in {left})" if self.used_percent >= _NEARLY_USED_UP else text


def run() -> NoReturn:
    """Print what could be found out in time. A failure costs only the parts that come after it."""
    parts: dict[str, str] = {}

    def gather() -> None:
        with suppress(Exception):
            for name, text in _parts():
                parts[name] = text

    try:
        thread = threading.Thread(target=gather, daemon=True)
        thread.start()
        thread.join(send.TIMEOUT)
        line = " · ".join(filter(None, map(parts.get, _PARTS)))
        sys.stdout.buffer.write(f"{line}\n".encode())
        sys.stdout.flush()
    finally:
        os._exit(0)


def _parts() -> Iterator[tuple[str, str]]:
    """First what Claude Code has said, and then what only the server knows."""
    given: dict[str, Any] = {}
    with suppress(ValueError, TypeError):
        given = {} if sys.stdin.isatty() else dict(send.read_input())
    cost = _number_at(given, "cost", "total_cost_usd")
    if cost is not None:
        yield "cost", f"${cost:,.2f}"
    windows = list(_windows_in(given))
    yield "limits", " · ".join(map(str, windows))

    settings = sources.in_file() | sources.in_environment()
    server, sharing = send.Server(settings), send.sharing_in(settings)
    named = {"person": settings["person"]} if settings.get("person", "me") != "me" else {}
    if windows and (sharing is None or sharing.globs):
        seen_at = _first_seen(given.get("session_id"), windows, cost)
        server.ask("/limits", {"limits": [_as_reading(window, seen_at) for window in windows], **named})
    person = server.ask(f"/whoami?{urlencode(named)}")[1]["person"]

    live = server.ask("/workspaces/-/sessions/live-state")[1]["sessions"]
    own = [row for row in live if row.get("person", "me") == person]
    waiting = {
        row["sessionId"] for row in own if row["isWaitingForPermission"] or row["isWaitingForUserQuestion"]
    }
    if others := waiting - {given.get("session_id")}:
        yield "waiting", f"{len(others)} waiting"
    today = server.ask(f"/reports/totals?{urlencode({'days': 1, 'person': person})}")[1]["totals"]
    yield "you", f"You {duration(today['focus_minutes'])}"


def _number_at(value: Any, *keys: str) -> float | None:
    """The number below these keys, or None if there is none or it isn't finite."""
    with suppress(LookupError, TypeError, OverflowError):
        for key in keys:
            value = value[key]
        if math.isfinite(value):
            return float(value)
    return None


def _windows_in(given: dict[str, Any]) -> Iterator[_Window]:
    for name, minutes in _WINDOW_MINUTES.items():
        used = _number_at(given, "rate_limits", name, "used_percentage")
        end = _number_at(given, "rate_limits", name, "resets_at")
        if used is not None and end is not None and end > time.time():
            yield _Window(minutes, used, end)


def _first_seen(session_id: object, windows: list[_Window], cost: float | None) -> float:
    """An idle session repeats the limits of its last answer, which mustn't replace a newer reading."""
    said = ascii([windows, cost])
    file = trail_files.folder() / f"limits-{quote(str(session_id), safe='')[:100]}"
    with suppress(OSError):
        if not file.exists() or file.read_text() != said:
            file.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            file.parent.mkdir(mode=0o700, exist_ok=True)
            file.write_text(said)
        return file.stat().st_mtime
    return time.time()


def _as_reading(window: _Window, seen_at: float) -> dict[str, Any]:
    return {
        "agent": "claude",
        "window_minutes": window.minutes,
        "used_percent": window.used_percent,
        "resets_at": _in_iso(window.resets_at),
        "seen_at": _in_iso(seen_at),
    }


def _in_iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()
