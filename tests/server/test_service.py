import signal

import pytest

from minutebook.errors import BadSetting
from minutebook.server import run
from tests.support.needs import not_on_windows
from tests.support.posting import worked
from tests.support.server import connect, eventually, server_process


def test_without_a_token_a_foreign_host_or_origin_is_refused(api):
    allowed = [{}, {"Host": "localhost:4180"}, {"Host": "[::1]:4180"}, {"Origin": str(api.base_url)}]
    hosts = ["evil.example", "127.0.0.1.evil.example", "evil.example@localhost", "["]
    origins = ["https://evil.example", "null", "http://localhost.evil.example"]
    assert {api.get("/health", headers=each).status_code for each in allowed} == {200}
    assert {api.get("/health", headers={"Host": each}).json()["code"] for each in hosts} == {"forbidden_host"}
    assert {api.post("/sessions", headers={"Origin": each}).status_code for each in origins} == {403}


def test_without_a_token_the_server_binds_to_loopback_only(settings):
    with pytest.raises(BadSetting, match="token"):
        run.listen(settings, "0.0.0.0", 0)


def test_with_a_token_everything_but_health_needs_one(serve):
    api = serve(token="write", read_token="read")

    def statuses(token):
        with connect(api.url, token) as client:
            reads = [
                client.get(path)
                for path in ("/health", "/metrics", "/schema/openapi.json", "/sessions/history")
            ]
            return [each.status_code for each in (*reads, client.post("/sessions", json={"cwd": "/a"}))]

    assert statuses(None) == statuses("wrong") == [200, 401, 401, 401, 401]
    assert statuses("read") == [200, 200, 200, 200, 403]
    assert statuses("write") == [200, 200, 200, 200, 201]
    assert api.get("/metrics", headers={"Host": "minutebook.example"}).status_code == 200


def test_every_failure_has_one_shape(api):
    answers = {
        (404, "not_found"): [api.get("/nowhere"), api.get("/schema/swagger")],
        (405, "method_not_allowed"): [api.delete("/sessions")],
        (413, "too_large"): [
            api.post("/sessions", content=body) for body in (b" " * 2**21, iter([b" " * 2**21]))
        ],
        (400, "invalid_json"): [
            api.post("/sessions", content=body)
            for body in (b"{", b"[" * 9999, b'"\xff"', b'{"cwd": "\\ud800"}')
        ],
        (400, "invalid_request"): [
            api.post("/sessions", content=body) for body in (b"", b"[]", b"null", b"{}")
        ],
    }
    for expected, some in answers.items():
        for answer in some:
            assert (answer.status_code, answer.json()["code"]) == expected, answer.text
            assert answer.json()["error"].endswith(".")


def test_a_body_may_have_a_byte_order_mark(api):
    assert api.post("/sessions", content=b'\xef\xbb\xbf{"cwd": "/a"}').status_code == 201


def test_the_server_sweeps_at_start_and_health_says_when(serve, clock):
    worked(serve(), "a", "10:00")
    clock.advance(days=181)
    api = serve(syncs=True)
    now = "2027-06-24T18:00:00.000Z"
    eventually(
        lambda: [api.get("/health").json()[f"last_{job}_at"] for job in ("sync", "sweep")] == [now, now]
    )
    assert api.get("/sessions/a").json()["active_minutes"] == 0


def test_metrics_are_labelled_by_route_template(api):
    worked(api, "private-id", "10:00")
    api.get("/private-path")
    text = api.get("/metrics").text
    assert (
        'minutebook_requests_total{method="POST",route="/sessions/{session_id}/activity",status="200"} 1'
        in text
    )
    assert "minutebook_recorded_minutes_total 1" in text
    assert "private" not in text


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
@not_on_windows
def test_a_signal_stops_the_server_cleanly(sqlite_path, recorded_home, stop):
    with server_process("--database", sqlite_path) as api:
        eventually(lambda: not api.get("/health").json()["syncing"])
        api.process.send_signal(stop)
        assert api.process.wait(30) == 0
        assert "Traceback" not in api.process.stderr.read()
    left = {each.name for each in sqlite_path.parent.iterdir()}
    assert left - {"minutebook.db-lock", "minutebook.db-backups"} == {"minutebook.db"}


@pytest.mark.slow
def test_the_demo_leaves_the_real_store_and_transcripts_alone(recorded_home, sqlite_path, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with server_process("--demo", "--database", sqlite_path, TMPDIR=str(scratch)) as api:
        assert api.get("/health").json()["demo"]
        assert {row["machine"] for row in api.get("/workspaces/-/sessions?size=100").json()["sessions"]} == {
            "demo"
        }
        api.process.terminate()
        assert api.process.wait() == 0
    assert (sqlite_path.exists(), list(scratch.iterdir())) == (False, [])


@pytest.mark.parametrize(("path", "kind"), [("/", "text/html"), ("/static/main.js", "text/javascript")])
def test_the_dashboards_files_have_an_etag_and_the_pages_policy(api, path, kind):
    first = api.get(path)
    again = api.get(path, headers={"If-None-Match": first.headers["ETag"]})
    changed = api.get(path, headers={"If-None-Match": '"older"'})
    assert (again.status_code, again.content, changed.content) == (304, b"", first.content)
    assert first.headers["Content-Type"].startswith(kind)
    assert first.headers["Content-Security-Policy"].startswith("default-src 'none'")


@pytest.mark.parametrize(
    "name", ["none.js", "%2e%2e/guard.py", "..%5Cguard.py", "%00", "x" * 5000, "main.js/x", ""]
)
def test_no_other_file_is_served(api, name):
    assert api.get(f"/static/{name}").json()["code"] == "not_found"


def test_a_stranger_does_not_learn_which_routes_exist(serve):
    with connect(serve(token="write").url) as stranger:
        assert [stranger.get("/nowhere").status_code, stranger.delete("/sessions").status_code] == [401, 401]
