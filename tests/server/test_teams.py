"""Several people on one server, and several servers on one PostgreSQL."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from minutebook.common.clock import format_minute
from minutebook.messages import FORMAT
from tests.support.posters import FIRST, Poster
from tests.support.postgresql import on_both_databases, on_postgresql
from tests.support.posting import API, SYNC, worked
from tests.support.server import eventually
from tests.support.transcripts import append, claude_file, user


@on_both_databases
def test_two_peoples_time_stays_apart_even_on_machines_of_one_name(serve, cli, home, monkeypatch):
    api = serve(token="secret")
    for person, times in (("ann", ["10:00", "10:01"]), ("bob", ["10:01", "10:20"])):
        monkeypatch.setenv("MINUTEBOOK_PERSON", person)
        append(claude_file(person), *map(user, times))
        cli("sync", "--to", api.url, "--token", "secret", "--machine", "laptop")
        shutil.rmtree(home / ".claude")
    entries = api.get("/sessions/history").json()["entries"]
    assert [(each["person"], each["block_minutes"]) for each in entries] == [("ann", 2), ("bob", 20)]
    assert api.get("/reports/totals").json()["totals"]["active_minutes"] == 4
    assert api.get("/reports/totals?person=bob").json()["totals"]["active_minutes"] == 2


@on_both_databases
def test_a_checkpoint_may_have_the_longest_path(api):
    path = "".join(chr(0x4E00 + number * 7919 % 20_000) for number in range(4096))
    mark = {"path": path, "size": 1, "mtime_ns": 1, "offset": 1, "fingerprint": "", "state": "{}"}
    api.post(SYNC, json={"machine": "m", "person": "p", "checkpoints": [mark]}).raise_for_status()
    assert api.get(f"/sync/checkpoints?format={FORMAT}&machine=m&person=p").json()["checkpoints"] == [mark]


@on_postgresql
def test_two_servers_ingest_together_and_count_each_minute_once(serve):
    servers = serve(), serve()

    def post(number):
        api, session_id = servers[number % 2], f"s{number // 8}"
        started = api.post(
            "/sessions", json={"id": session_id, "cwd": "/w", "created_at": "2026-12-25T08:00Z"}
        )
        events = [{"ts": f"2026-12-25T10:{each:02}Z"} for each in range(number % 8, 30)]
        posted = api.post(f"/sessions/{session_id}/activity", json={"events": events})
        return started.status_code == 201, posted.json()["recorded"]

    with ThreadPoolExecutor(8) as pool:
        assert [*map(sum, zip(*pool.map(post, range(80)), strict=True))] == [10, 300]
    assert [each.get("/reports/totals").json()["totals"]["agent_minutes"] for each in servers] == [300, 300]


@on_postgresql
def test_two_servers_sweep_together_while_posts_come_in(serve):
    keeper = serve(retention_days=0)
    Poster(keeper, "old").post(keeper, 30_000)
    worked(keeper, "new", "10:00")
    with ThreadPoolExecutor() as pool:
        servers = list(pool.map(lambda _: serve(), range(2)))
    for number in range(1, 21):
        worked(servers[number % 2], "new", f"10:{number:02}")
    eventually(lambda: keeper.get("/sessions/old").json()["active_minutes"] == 0)
    totals = keeper.get("/reports/totals", params={"from": format_minute(FIRST)[:10]}).json()["totals"]
    assert totals["active_minutes"] == 30_021


@on_postgresql
def test_a_walk_may_change_servers_and_ids_are_in_sqlites_order(serve, sqlite_path):
    servers, on_sqlite = (serve(), serve()), serve(database=str(sqlite_path))
    ids = ["a", "B", "_", "-", "a-b", "a.b", "ab", "A:1", "9", "Z", "a_b"]
    for number, session_id in enumerate(ids):
        for api in (servers[number % 2], on_sqlite):
            worked(api, session_id, "10:00")
    listed, query = [], {"size": 2}
    for number in range(6):
        page = servers[number % 2].get(f"{API}/sessions", params=query).json()
        listed, query["cursor"] = listed + page["sessions"], page.get("nextCursor")
    assert listed == on_sqlite.get(f"{API}/sessions").json()["sessions"]
    assert [row["sessionId"] for row in listed] == sorted(ids)


@on_postgresql
def test_a_server_sees_the_others_catalog_changes_but_not_its_live_state(serve):
    one, other = serve(), serve()
    worked(one, "s1", "10:00")
    one.post("/session", json={"cwd": "/work/api", "sessionId": "s1"}).raise_for_status()
    assert len(other.get(f"{API}/sessions").json()["sessions"]) == 1
    before = other.get(f"{API}/sessions/live-state").json()
    one.patch("/session/s1/organization", json={"isPinned": True}).raise_for_status()
    eventually(lambda: other.get(f"{API}/sessions/live-state").json() != before)
    assert other.get(f"{API}/sessions?view=organized").json()["sessions"][0]["isPinned"]
    assert (before["sessions"], other.get(f"{API}/sessions/live-state").json()["sessions"]) == ([], [])
