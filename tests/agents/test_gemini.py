import hashlib
import json

import pytest

from tests.support.clock import stamp
from tests.support.transcripts import append, gemini, gemini_file

pytestmark = pytest.mark.anyio

FULL_ID = "abcd1234-0000-4000-8000-000000000000"
HEADER = {"sessionId": FULL_ID, "startTime": stamp("09:00")}
STEP = [{"timestamp": stamp("10:05")}]


@pytest.mark.parametrize(
    ("record", "is_work"),
    [
        (gemini("user", "10:05"), True),
        (gemini("user", "10:05", content="plain text"), True),
        (gemini("gemini", "10:05", tokens={"total": 5}), True),
        (gemini("gemini", "10:00", toolCalls=STEP), True),
        (gemini("gemini", "10:00", thoughts=STEP), True),
        ({"$set": {"messages": [gemini("user", "10:05")]}}, True),
        (gemini("user", "10:05", content=[{"text": "<session_context>"}]), False),
        (gemini("gemini", "10:05"), False),
        (gemini("gemini", "10:05", tokens=None), False),
        (gemini("info", "10:05"), False),
        ({"$set": {"lastUpdated": stamp("10:05")}}, False),
        ({"$rewindTo": "first"}, False),
        ({"$patch": {"removeIds": ["first"], "updates": [gemini("user", "10:05")]}}, False),
    ],
)
async def test_only_listed_records_are_work_and_a_rewind_takes_none_back(ledger, record, is_work):
    append(gemini_file(), HEADER, gemini("user", "10:00", id="first"), record)
    assert (await ledger.sync()).bad_lines == 0
    assert await ledger.minutes() == {FULL_ID: "10:00 10:05" if is_work else "10:00"}


async def test_an_older_json_file_is_read_again_when_it_is_rewritten(ledger, home, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "elsewhere"))
    path = append(home / "elsewhere/.gemini/tmp/api/chats/session-1-abcd1234.json")
    for times in (["10:00"], ["10:00", "10:07"]):
        messages = [gemini("user", time) for time in times]
        path.write_text(json.dumps({**HEADER, "summary": "A title", "messages": messages}, indent=2))
        await ledger.sync()
        assert await ledger.minutes() == {FULL_ID: " ".join(times)}
    assert (await ledger.session(FULL_ID)).title == "A title"


async def test_a_subagents_minutes_belong_to_its_parent(ledger):
    append(gemini_file(f"{FULL_ID}/child.jsonl"), {"sessionId": "child"}, gemini("user", "10:01"))
    await ledger.sync()
    assert await ledger.minutes() == {FULL_ID: "10:01"}


async def test_a_header_takes_over_the_row_of_a_file_without_one(ledger):
    append(gemini_file(), gemini("user", "10:00"), {"$set": {"summary": "A title"}})
    await ledger.sync()
    assert await ledger.minutes() == {"abcd1234": "10:00"}
    append(gemini_file("session-later-abcd1234.jsonl"), HEADER, gemini("user", "10:01"))
    await ledger.sync()
    append(gemini_file(), gemini("user", "10:02"))
    await ledger.sync()
    assert await ledger.minutes() == {FULL_ID: "10:00 10:01 10:02"}
    assert (await ledger.session(FULL_ID)).title == "A title"


async def test_files_with_and_without_a_header_are_one_session_when_read_together(ledger):
    append(gemini_file(), gemini("user", "10:00"))
    append(gemini_file("session-later-abcd1234.jsonl"), HEADER, gemini("user", "10:01"))
    await ledger.sync()
    assert await ledger.minutes() == {FULL_ID: "10:00 10:01"}


async def test_a_purge_under_the_full_id_holds_for_the_file_without_a_header(ledger):
    append(gemini_file(), gemini("user", "10:00"))
    await ledger.sync()
    await ledger.start(FULL_ID, agent="gemini")
    assert await ledger.backend.purge(FULL_ID) == 1
    await ledger.sync(full=True)
    assert await ledger.minutes() == {}


async def test_the_folder_is_the_project_root_else_in_the_registry_else_the_slug(ledger, home):
    hashed = hashlib.sha256(b"/work/old").hexdigest()
    registry = {"/work/not-this": "marked", "/work/listed": "listed", "/work/old": "old"}
    append(home / ".gemini/projects.json", {"projects": registry})
    append(home / ".gemini/tmp/marked/.project_root", b"/work/marked\r\n")
    for number, slug in enumerate(["marked", "listed", hashed, "bare"]):
        append(gemini_file(slug=slug), {"sessionId": f"g{number}"}, gemini("user", "10:00"))
    await ledger.sync()
    assert [row[2] for row in await ledger.rows()] == ["/work/marked", "/work/listed", "/work/old", "bare"]
