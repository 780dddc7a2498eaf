import asyncio

from minutebook.common.clock import MINUTE, parse_instant
from minutebook.messages import FORMAT
from minutebook.store.ledger.rows import Rows, SessionRow
from tests.support.clock import stamp

SYNC = f"/sync?format={FORMAT}"
CHECKPOINTS = f"/sync/checkpoints?format={FORMAT}&machine=laptop&person=me"
API = "/workspaces/%2Fwork%2Fapi"


def worked(api, session_id, *times, cwd="/work/api", **fields):
    """Store a session that began at the first of these times, and had a prompt at each."""
    body = {"id": session_id, "cwd": cwd, "created_at": stamp(times[0]), **fields}
    api.post("/sessions", json=body).raise_for_status()
    events = [{"ts": stamp(time), "by": "person"} for time in times]
    api.post(f"/sessions/{session_id}/activity", json={"events": events}).raise_for_status()


def turn(api, session_id, prompt_id, outcome="completed"):
    for state in ("running", outcome):
        answer = api.put(
            f"/session/{session_id}/prompts/{prompt_id}", json={"state": state}
        ).raise_for_status()
    return answer.json()


def hook(api, session_id, event, cwd="/work/api", **fields):
    """Report one of Codex's hook events."""
    body = {"session_id": session_id, "hook_event_name": event, "cwd": cwd, **fields}
    api.post("/hooks/codex", json=body).raise_for_status()


def stored(api, count):
    """Store many sessions at once. `s0` is the newest, and each has its id as its title."""

    def fill(connection):
        rows = Rows(connection)
        for number in range(count):
            at = parse_instant(stamp("17:00")) - number * MINUTE
            rows.add(SessionRow.new(f"s{number}", "/work/api", "claude", "laptop", "me", at)).rename(
                f"s{number}"
            )
        rows.save()

    asyncio.run_coroutine_threadsafe(api.service.store.write(fill), api.loop).result()
