import json
import shutil

import pytest

from minutebook.common.clock import parse_instant
from tests.support.clock import stamp
from tests.support.server import eventually
from tests.support.transcripts import RECORDINGS, written_at
from tests.support.usage import used

pytestmark = pytest.mark.anyio


def message(role, time, *blocks, **fields):
    return {"id": time, "role": role, "ts": parse_instant(stamp(time)), "content": list(blocks), **fields}


def session(home, time, *messages, **manifest):
    folder = home / ".cline/data/sessions/c1"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in (
        ("c1.json", {"cwd": "/work/api", **manifest}),
        ("c1.messages.json", {"messages": messages}),
    ):
        (folder / name).write_text(json.dumps(content))
        written_at(folder / name, time)


async def test_the_recording_agrees_with_clines_own_sums_and_stores_no_prompt(ledger, home, clock):
    clock.advance(days=5)
    shutil.copytree(RECORDINGS / "cline/home", home, dirs_exist_ok=True)
    original, fork, headless = sorted(each.name for each in (home / ".cline/data/sessions").iterdir())
    assert await used(ledger, "session") == {
        original: (6, 480, 120, 0, 60),
        fork: (1, 80, 20, 0, 10),
        headless: (1, 80, 20, 0, 10),
    }
    manifest = json.loads((home / f".cline/data/sessions/{original}/{original}.json").read_text())
    assert manifest["metadata"]["aggregateUsage"]["inputTokens"] == 480 + 120
    assert await ledger.minutes() == {original: "18:45 18:46", fork: "18:46", headless: "18:46"}
    assert list(await ledger.projects()) == ["acme/api"]
    assert {part.session_id for part in await ledger.work(scripted_runs="unattended") if part.unattended} == {
        headless
    }
    assert "[slow" not in await ledger.everything()


async def test_only_prompts_and_answers_to_questions_are_acts(ledger, home):
    session(
        home,
        "10:30",
        message("user", "10:00"),
        message("assistant", "10:03", {"type": "tool_use"}),
        message("user", "10:04", {"type": "tool_result", "name": "read_files"}),
        message("user", "10:05", metadata={"userRunSpan": 0}),
        message("user", "10:09", {"type": "tool_result", "name": "ask_question"}),
        {"role": ["damaged"]},
    )
    assert (await ledger.sync()).bad_lines == 1
    assert await ledger.kinds() == {"acts": "10:00 10:09", "running": "10:01-10:02"}


async def test_an_imported_session_counts_only_what_came_after_and_a_schedule_is_unattended(ledger, home):
    about = {"importedFrom": {"importedAt": stamp("11:00")}, "sessionHistoryOrigin": {"mode": "automation"}}
    session(home, "12:00", message("user", "10:00"), message("user", "12:00"), metadata=about)
    await ledger.sync()
    assert await ledger.kinds() == {"unattended": "12:00"}


def test_its_status_tells_of_a_turn_before_any_message_does(serve, home):
    def states():
        return [row["state"] for row in api.get("/workspaces/-/sessions?live=true").json()["sessions"]]

    session(home, "17:59:40", status="running")
    api = serve(syncs=True)
    eventually(lambda: states() == ["running"])
    session(home, "17:59:50", message("user", "17:59:40"), status="idle")
    eventually(lambda: states() in (["idle"], ["finished"]))
