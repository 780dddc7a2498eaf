"""Play a recording back: its hooks, transcript lines and status files, in the order in which they came."""

import json
import os
from pathlib import Path

from minutebook.common.clock import parse_instant
from minutebook.hook.send import essentials
from tests.support.transcripts import RECORDINGS, append


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def hook_steps(agent):
    for each in lines(RECORDINGS / agent / "hooks.jsonl"):
        payload = each.get("payload", each)
        at = int(each["t"] * 1000) if "t" in each else parse_instant(payload["timestamp"])
        yield at, essentials(payload) | {"sent_at": at}


def file_steps(agent):
    """A line is written no earlier than the one before it."""
    for path in sorted((RECORDINGS / "home" / f".{agent}").rglob("*.jsonl")):
        target, at = Path.home() / path.relative_to(RECORDINGS / "home"), 0
        for line in path.read_bytes().splitlines(keepends=True):
            if time := json.loads(line).get("timestamp"):
                at = max(at, parse_instant(time))
            yield at, (target, line)


def status_steps():
    for status in lines(RECORDINGS / "claude/status_file_history.jsonl"):
        yield status["updatedAt"], (Path.home() / ".claude/sessions/24705.json", status)


def write(step, at):
    path, content = step
    if path.suffix == ".json":
        path.unlink(missing_ok=True)
    os.utime(append(path, content), ns=(at * 10**6, at * 10**6))


class Story:
    """Each session's states and terminals as they happen, and how often its watermark rose."""

    def __init__(self, bridge):
        self.words, self.watermarks, self.bridge, self._heard = {}, {}, bridge, set()
        bridge.listeners.append(self._changed)

    def __getitem__(self, part):
        (words,) = (
            words for each, words in self.words.items() if each.startswith(part) or each.endswith(part)
        )
        return " ".join(words)

    def _changed(self, entry):
        words = self.words.setdefault(entry.id, [])
        if entry not in self._heard:
            self._heard.add(entry)
            entry.events.subscribe(lambda event: self._event(words, event))
        if entry.watermark:
            self.watermarks.setdefault(entry.id, set()).add(entry.watermark)
        state = (
            "question" if entry.question else "permission" if entry.permission else entry.running and "run"
        )
        if state and words[-1:] != [state]:
            words.append(state)

    def _event(self, words, event):
        names = {
            "turn_error": "error",
            "session_closed": "closed",
            "end_turn": "done",
            "cancelled": "cancelled",
        }
        words.append(names[event.data.get("stopReason", event.type)])
