import asyncio
import contextvars
import json
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from minutebook.catalog import paging
from minutebook.server import streams
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.posting import API, turn, worked
from tests.support.server import eventually, running_server

pytestmark = on_both_databases

LIVE_STATE = f"{API}/sessions/live-state"


@pytest.fixture
def api(api):
    api.post("/session", json={"cwd": "/work/api", "sessionId": "s"}).raise_for_status()
    return api


def events(response):
    return (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))


def test_live_state_has_exactly_the_documented_shape(api):
    answer = api.get(LIVE_STATE)
    flags = dict.fromkeys(["hasActivePrompt", "isWaitingForPermission", "isWaitingForUserQuestion"], False)
    row = {"sessionId": "s", "clientCount": 1, **flags}
    assert answer.headers["Cache-Control"] == "no-store"
    assert answer.json() == {"v": 1, "catalogVersion": answer.json()["catalogVersion"], "sessions": [row]}
    mark = "2026-12-25T18:00:00.001Z"
    assert turn(api, "s", "a%23%2Fb") == {"state": "completed", "published": True, "updatedAt": mark}
    assert api.get(LIVE_STATE).json()["sessions"] == [row | {"updatedAt": mark}]


def test_a_hundred_turns_leave_the_catalog_version_and_the_log_alone(api, caplog):
    caplog.set_level("INFO", "minutebook")
    version = api.get(LIVE_STATE).json()["catalogVersion"]
    marks = [turn(api, "s", number)["updatedAt"] for number in range(100)]
    assert (api.get(LIVE_STATE).json()["catalogVersion"], marks) == (version, sorted(set(marks)))
    assert [record for record in caplog.records if record.name.startswith("minutebook")] == []


def test_a_restart_changes_the_generation_and_clears_updated_at(api, serve):
    worked(api, "s", "10:00")
    turn(api, "s", "p")
    restarted = serve()
    before, after = (
        api.get(LIVE_STATE).json()["catalogVersion"],
        restarted.get(LIVE_STATE).json()["catalogVersion"],
    )
    assert (after["generation"] != before["generation"], after["revision"]) == (True, 0)
    restarted.post("/session", json={"cwd": "/work/api", "sessionId": "s"})
    assert "updatedAt" not in restarted.get(LIVE_STATE).json()["sessions"][0]


ASKING = contextvars.ContextVar("asking", default=None)


def test_live_state_runs_no_sql(api, on_engines):
    statements = []
    on_engines("before_cursor_execute", lambda *_: statements.append(ASKING.get()))

    async def ask(path):
        """In this task's context, which the background jobs' statements don't share."""
        ASKING.set(path)
        transport = httpx.ASGITransport(api.app)
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            return (await client.get(path)).status_code

    paths = [f"{place}/sessions/live-state" for place in (API, "/workspaces/-", "/workspaces/unknown")]
    paths.append(f"{API}/sessions")
    statuses = [asyncio.run_coroutine_threadsafe(ask(path), api.loop).result() for path in paths]
    assert statuses == [200, 200, 400, 200]
    assert set(statements) - {None} == {f"{API}/sessions"}


@on_sqlite
def test_live_state_answers_while_the_store_is_locked_and_a_listing_is_blocked(
    serve, sqlite_path, monkeypatch
):
    api, blocked, release, page = (
        serve(database=str(sqlite_path)),
        threading.Event(),
        threading.Event(),
        paging.page,
    )

    def stuck(*arguments):
        blocked.set()
        release.wait()
        return page(*arguments)

    monkeypatch.setattr(paging, "page", stuck)
    with closing(sqlite3.connect(sqlite_path)) as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN EXCLUSIVE")
        held = [
            pool.submit(api.get, "/workspaces/-/sessions"),
            pool.submit(api.post, "/sessions", json={"cwd": "/a"}),
        ]
        blocked.wait()
        api.post("/session", json={"cwd": "/work/api", "sessionId": "s"})
        mark = turn(api, "s", "p")["updatedAt"]
        seen, finished = (
            api.get(LIVE_STATE).json()["sessions"][0]["updatedAt"],
            [each.done() for each in held],
        )
        release.set()
        other.rollback()
    assert (seen, finished, [each.result().status_code for each in held]) == (
        mark,
        [False, False],
        [200, 201],
    )


def test_clients_attach_beat_and_detach(api):
    second = api.post("/session", json={"cwd": "/work/api", "sessionId": "s"}).json()
    own = {"X-Qwen-Client-Id": second["clientId"]}
    assert (second["attached"], api.get("/session/s/status").json()["clientCount"]) == (True, 2)
    assert api.post("/session/s/heartbeat", headers=own).json()["clientId"] == second["clientId"]
    assert api.post("/session/s/detach", headers=own).status_code == 204
    assert api.post("/session/s/heartbeat", headers=own).json()["code"] == "invalid_client_id"
    assert (
        api.post("/session", json={"cwd": "/a", "sessionScope": "all"}).json()["code"]
        == "invalid_session_scope"
    )
    assert [api.delete("/session/s").status_code for _ in range(2)] == [204, 404]


def test_the_server_applies_deadlines_and_a_ledger_heartbeat_holds_off_expiry(api, clock):
    worked(api, "s", "10:00")
    api.put("/session/s/prompts/p", json={"state": "running", "deadlineMs": 50 * 60_000})
    clock.advance(minutes=40)
    api.post("/sessions/s/heartbeat")
    clock.advance(minutes=40)
    eventually(lambda: api.get("/session/s/status").json()["hasTurnError"])
    clock.advance(minutes=5)
    eventually(lambda: api.get("/session/s/status").status_code == 404)


def test_the_stream_replays_then_follows_and_ends_with_the_session(api):
    turn(api, "s", "seen")
    turn(api, "s", "missed", "error")
    with api.stream("GET", "/session/s/events", headers={"Last-Event-ID": "1"}) as response:
        api.patch("/session/s/metadata", json={"displayName": "Named"})
        api.put("/session/s/prompts/waiting", json={"state": "queued"})
        api.delete("/session/s")
        found = [(each.get("id"), each["type"], each["data"].get("stopReason")) for each in events(response)]
    assert found == [
        (2, "turn_error", None),
        (None, "replay_complete", None),
        (3, "session_metadata_updated", None),
        (4, "turn_complete", "cancelled"),
        (5, "session_closed", None),
    ]


@pytest.mark.parametrize(
    "headers", [{"Last-Event-ID": "9"}, {"Last-Event-ID": "1", "X-Qwen-Event-Epoch": "old"}]
)
def test_a_subscriber_from_another_epoch_is_told_and_gets_everything(api, headers):
    turn(api, "s", "p")
    with api.stream("GET", "/session/s/events", headers=headers) as response:
        stream = events(response)
        assert [next(stream)["data"]["reason"], next(stream)["id"]] == ["epoch_reset", 1]
    eventually(lambda: api.service.bridge["s"].events.subscriber_count == 0)


def test_a_subscriber_that_falls_behind_is_dropped_and_the_others_are_not(api):
    bridge, heard = api.service.bridge, []

    async def burst():
        bridge["s"].events.subscribe(heard.append)
        for number in range(1000):
            bridge.report("s", str(number), "completed")

    with api.stream("GET", "/session/s/events") as slow:
        asyncio.run_coroutine_threadsafe(burst(), api.loop).result()
        assert (len(heard), bridge["s"].events.subscriber_count) == (1000, 1)
        assert len(list(events(slow))) == streams.MAX_BACKLOG


def test_a_shutdown_flushes_the_running_prompt_and_ends_the_stream(settings, clock):
    with running_server(settings, clock) as api:
        api.post("/session", json={"cwd": "/work/api", "sessionId": "s"})
        api.put("/session/s/prompts/p", json={"state": "running"})
        with api.stream("GET", "/session/s/events") as response:
            api.server.should_exit = True
            assert [each["type"] for each in events(response)] == ["turn_complete", "session_closed"]


def test_a_wait_ends_on_a_terminal_a_question_new_work_or_a_close_and_never_on_a_heartbeat(api):
    worked(api, "s", "10:00")
    answer = api.get("/session/s/wait").json()
    assert answer["changed"]
    api.post("/session/s/heartbeat")
    api.post("/sessions/s/heartbeat")
    assert api.get(
        "/session/s/wait", params={"cursor": answer["cursor"], "timeoutMs": 20}
    ).json() == answer | {"changed": False}
    changes = [
        (lambda: turn(api, "s", "p"), "updatedAt", "2026-12-25T18:00:00.001Z"),
        (lambda: api.put("/session/s/waiting", json={"question": True}), "isWaitingForUserQuestion", True),
        (lambda: worked(api, "s", "11:00"), "activeMinutes", 2),
        (lambda: worked(api, "s", "18:02"), "updatedAt", "2026-12-25T18:02:00.000Z"),
        (lambda: api.delete("/session/s"), "clientCount", 0),
        (lambda: worked(api, "s", "18:03"), "activeMinutes", 4),
    ]
    with ThreadPoolExecutor() as pool:
        for change, field, value in changes:
            waiting = pool.submit(api.get, "/session/s/wait", params={"cursor": answer["cursor"]})
            change()
            answer = waiting.result().json()
            assert (answer["changed"], answer["session"][field]) == (True, value)
    assert (
        api.get("/session/other/wait", params={"cursor": answer["cursor"]}).json()["code"] == "invalid_cursor"
    )
    assert api.get("/session/other/wait").status_code == 404
