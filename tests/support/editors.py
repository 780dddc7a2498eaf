"""VS Code's history of saves, and WakaTime's heartbeats."""

import base64
import json

from minutebook.agents.base.places import user_folders
from minutebook.common.clock import parse_instant
from minutebook.common.ids import digest
from tests.support.clock import stamp

BULK = "/wakatime/users/current/heartbeats.bulk"


def history(editor="Code"):
    return user_folders([editor])[0] / "History"


def save(file, *times, editor="Code", source=None):
    """Add entries to a file's history."""
    path = history(editor) / digest(str(file))[:8] / "entries.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    known = (
        json.loads(path.read_text())
        if path.exists()
        else {"version": 1, "resource": file.as_uri(), "entries": []}
    )
    label = {"source": source} if source else {}
    known["entries"] += [
        {"id": "abcd.py", "timestamp": parse_instant(stamp(time)), **label} for time in times
    ]
    path.write_text(json.dumps(known))
    return path


def heartbeat(time, entity="/work/acme/api/src/secret_name.py", **fields):
    usual = {
        "type": "file",
        "category": "coding",
        "project": "api",
        "project_root_count": 4,
        "branch": "main",
    }
    return {"entity": entity, "time": parse_instant(stamp(time)) / 1000, **usual, **fields}


def beat(client, *heartbeats, machine="desk", key=None):
    """The status of each."""
    headers = {"X-Machine-Name": machine}
    if key:
        headers["Authorization"] = f"Basic {base64.b64encode(key.encode()).decode()}"
    answer = client.post(BULK, json=heartbeats, headers=headers)
    assert answer.status_code == 201, answer.text
    return [status for _, status in answer.json()["responses"]]


def focus_by_project(api, **query):
    lanes = api.get("/reports/timeline", params=query).raise_for_status().json()["lanes"]
    return {lane["project"]: lane["focus_minutes"] for lane in lanes}
