from tests.support.clock import stamp


def worked(api, session_id, *times, cwd="/work/api", **fields):
    """Store a session that began at the first of these times, and worked at each."""
    body = {"id": session_id, "cwd": cwd, "created_at": stamp(times[0]), **fields}
    api.post("/sessions", json=body).raise_for_status()
    events = [{"ts": stamp(time)} for time in times]
    api.post(f"/sessions/{session_id}/activity", json={"events": events}).raise_for_status()
