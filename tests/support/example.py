"""The work that the README and the guides show: a few days in November, and a Friday in December."""

from pathlib import Path

from minutebook.common.clock import MINUTE, format_instant, parse_instant
from tests.support.repositories import repository
from tests.support.transcripts import append, user, written_at
from tests.support.usage import answer

# Its start, project, branch and title, for how long the user prompts, and for how long the agent works.
_SESSIONS = [
    ("2026-11-10T09:00Z", "acme/api", "ACME-12-login", "Fix the login", 170, 175),
    ("2026-11-10T14:00Z", "me/synth", "main", "Tune the filter", 40, 45),
    ("2026-11-12T10:00Z", "acme/web", "ACME-12-login", "Show login errors", 90, 95),
    ("2026-11-17T09:30Z", "acme/api", "ACME-15-refunds", "Add partial refunds", 200, 205),
    ("2026-11-17T14:00Z", "beta/app", "main", "Upgrade the SDK", 100, 105),
    ("2026-12-25T09:00Z", "acme/api", "ACME-21-webhooks", "Retry failed webhooks", 130, 135),
    ("2026-12-25T13:00Z", "beta/app", "main", "Port the tests", 0, 180),
]


def write_transcripts():
    for number, session in enumerate(_SESSIONS, 1):
        write_session(f"{number}3f4db21-0000-4000-8000-000000000000", *session)


def write_session(session_id, start, project, branch, title, prompting, working):
    """The user prompts every ten minutes, and the agent answers in most of the minutes between."""
    folder = Path.home() / "work" / project
    if not folder.exists():
        repository(folder, f"https://example.com/{project}.git")
    fields = {"cwd": str(folder), "gitBranch": branch, "sessionId": session_id}
    records = [{"type": "ai-title", "aiTitle": title}]
    for minute in range(working):
        at = format_instant(parse_instant(start) + minute * MINUTE)
        if minute % 10 == 0 and minute <= prompting:
            records.append(user(at, **fields))
        if minute % 10 < 7 or minute > prompting:
            tokens = {"cache_read_input_tokens": 60_000, "input_tokens": 900, "output_tokens": 600}
            records.append(answer(at, f"{session_id} {minute}", fields=fields, **tokens))
    file = Path.home() / f".claude/projects/work/{session_id}.jsonl"
    append(file, *records)
    written_at(file, at)
