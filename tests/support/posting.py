from tests.support.clock import stamp

API = "/workspaces/%2Fwork%2Fapi"


def worked(api, session_id, *times, cwd="/work/api", **fields):
    """Store a session that began at the first of these times, and worked at each."""
    body = {"id": session_id, "cwd": cwd, "created_at": stamp(times[0]), **fields}
    api.post("/sessions", json=body).raise_for_status()
    events = [{"ts": stamp(time)} for time in times]
    api.post(f"/sessions/{session_id}/activity", json={"events": events}).raise_for_status()


def turn(api, session_id, prompt_id, outcome="completed"):
    for state in ("running", outcome):
        answer = api.put(
            f"/session/{session_id}/prompts/{prompt_id}", json={"state": state}
        ).raise_for_status()
    return answer.json()
