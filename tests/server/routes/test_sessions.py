from unittest.mock import ANY

import pytest

from minutebook.common.clock import HOUR, MINUTE, SECOND, format_instant, parse_instant
from tests.support.clock import stamp
from tests.support.postgresql import on_both_databases

pytestmark = on_both_databases


def start(api, session_id="a", created_at="10:00", **fields):
    body = {"id": session_id, "cwd": "/work/api", "created_at": stamp(created_at), **fields}
    return api.post("/sessions", json=body)


def post(api, *times, session_id="a"):
    return api.post(
        f"/sessions/{session_id}/activity", json={"events": [{"ts": time} for time in times]}
    ).json()


def clocks(session):
    names = "last_heartbeat_at", "last_activity_at", "updated_at", "ended_at"
    return [session[name] and session[name][11:16] for name in names]


def test_1100_events_around_a_long_pause_are_82_minutes_in_two_blocks(api):
    created = parse_instant(stamp("02:00"))
    minutes = [created + each * MINUTE + (int(10.7 * HOUR) if each >= 41 else 0) for each in range(82)]
    early = [created - 5 * SECOND - each * 500 for each in range(10)]
    events = [*map(format_instant, early + [minutes[each % 82] + each * 50 for each in range(1090)])]
    start(api, created_at="02:00")
    counts = {"skipped_invalid": 0, "skipped_out_of_window": 10, "skipped_expired": 0, "errors": []}
    counts["notices"] = [ANY]
    assert post(api, *events) == {"recorded": 82, "skipped": 0, **counts}
    assert post(api, *events) == {"recorded": 0, "skipped": 82, **counts}
    [entry] = api.get("/sessions/history").json()["entries"]
    assert [block["active_minutes"] for block in entry["blocks"]] == [41, 41]
    evidence = api.get("/sessions/a/activity").json()
    assert (evidence["minutes"], evidence["blocks"]) == ([*map(format_instant, minutes)], entry["blocks"])


def test_a_new_session_gets_defaults(api):
    answer = api.post("/sessions", json={"cwd": "/work/api/"})
    session = answer.json()
    assert answer.status_code == 201
    assert (session["project"], session["machine"], session["person"]) == ("/work/api", "laptop", "me")
    assert (session["status"], session["created_at"]) == ("active", "2026-12-25T18:00:00.000Z")
    assert api.get(f"/sessions/{session['id']}").json() == session


def test_each_clock_is_moved_only_by_its_own_events(api, clock):
    assert clocks(start(api).json()) == ["10:00", None, "10:00", None]
    beat = api.post("/sessions/a/heartbeat", json={"at": stamp("11:00")}).json()
    assert clocks(beat) == ["11:00", "11:00", "10:00", None]
    assert api.post("/sessions/a/heartbeat", json={"at": stamp("10:30")}).json() == beat
    post(api, stamp("12:00"))
    post(api, stamp("11:30"))
    assert clocks(api.get("/sessions/a").json()) == ["11:00", "11:00", "12:00", None]
    changed = api.patch("/sessions/a", json={"title": "Login", "branch": "fix"}).json()
    assert (clocks(changed), changed["title"], changed["branch"]) == (
        ["18:00", "18:00", "12:00", None],
        "Login",
        "fix",
    )
    ended = api.post("/sessions/a/end").json()
    assert (clocks(ended), ended["status"]) == (["18:00", "18:00", "12:00", "18:00"], "ended")
    clock.advance(minutes=10)
    assert api.post("/sessions/a/end").json() == api.post("/sessions/a/heartbeat").json() == ended
    reopened = start(api, created_at="17:00")
    assert (reopened.status_code, clocks(reopened.json())) == (200, ["18:10", "18:00", "12:00", None])
    assert (reopened.json()["created_at"][11:16], reopened.json()["title"]) == ("10:00", "Login")


def test_a_silent_session_reads_as_abandoned_and_still_takes_a_backfill(api, clock):
    start(api, created_at="18:00")
    clock.advance(minutes=44)
    assert api.get("/sessions/a").json()["status"] == "active"
    clock.advance(minutes=1)
    assert api.get("/sessions/a").json()["status"] == "abandoned"
    assert post(api, stamp("18:30"))["recorded"] == 1
    assert api.get("/sessions/a").json()["status"] == "active"


def test_the_window_includes_both_ends_and_compares_instants(api):
    start(api, created_at="10:00:30")
    assert post(api, stamp("18:05:00"), stamp("18:05:00.001"))["skipped_out_of_window"] == 1
    api.post("/sessions/a/end", json={"ended_at": stamp("10:05:30")})
    result = post(api, *map(stamp, ["10:00:29.999", "10:00:30", "10:05:30", "10:05:30.001"]))
    assert (result["recorded"], result["skipped_out_of_window"]) == (2, 2)


def test_times_are_read_in_every_usual_spelling(api):
    start(api)
    post(api, "2026-12-25 12:01:00+02", "2026-12-25t10:02:59.9999999z", "2026-12-25T05:03:00-0500")
    assert [each[11:16] for each in api.get("/sessions/a/activity").json()["minutes"]] == [
        "10:01",
        "10:02",
        "10:03",
    ]


def test_bad_events_are_counted_by_cause_and_the_rest_is_kept(api):
    start(api, created_at="2026-01-01T00:00Z")
    bad = [{"ts": "soon"}, {"ts": "2026-12-25T10:00:00"}, {"ts": 5}, {}, "text", None]
    times = ["0001-01-01T00:00+23:00", "2026-02-01T00:00Z", stamp("10:00")]
    result = api.post(
        "/sessions/a/activity", json={"events": bad + [{"ts": each, "x": 1} for each in times]}
    ).json()
    names = "recorded", "skipped_invalid", "skipped_out_of_window", "skipped_expired"
    assert [result[name] for name in names] == [1, 6, 1, 1]
    assert [each["index"] for each in result["errors"]] == [0, 1, 2, 3, 4]
    assert "offset" in result["errors"][1]["error"]


def test_a_post_has_at_most_50000_events(api):
    start(api)
    assert post(api, *[stamp("10:00")] * 50_000)["recorded"] == 1
    assert post(api, *[stamp("10:00")] * 50_001)["code"] == "too_large"


def test_a_purge_erases_the_session_and_its_minutes(api):
    start(api)
    post(api, stamp("10:00"), stamp("10:01"))
    assert api.post("/sessions/a/purge").json() == {"deleted": 2}
    assert api.get("/sessions/history").json()["entries"] == []
    assert api.get("/sessions/a").status_code == 404


def test_an_unknown_session_is_404_on_every_route(api):
    calls = [
        ("GET", ""),
        ("PATCH", ""),
        ("GET", "/activity"),
        *(("POST", each) for each in ("/heartbeat", "/end", "/purge")),
    ]
    for name in ("nobody", "%00", "a%2Fb"):
        answers = [api.request(method, f"/sessions/{name}{path}", json={}) for method, path in calls]
        answers.append(api.post(f"/sessions/{name}/activity", json={"events": []}))
        assert {(each.status_code, each.json()["code"]) for each in answers} == {(404, "session_not_found")}


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"id": "history"}, "reserved"),
        ({"id": "a b"}, "session id"),
        ({"id": "x" * 81}, "session id"),
        ({"cwd": ""}, "cwd"),
        ({"cwd": 5}, "cwd"),
        ({"title": "a\x00b"}, "title"),
        ({"agent": "two words"}, "agent"),
        ({"created_at": "2026-12-25T10:00:00"}, "offset"),
        ({"created_at": "9999-12-31T23:59:59Z"}, "future"),
        ({"createdAt": "2026-12-25T10:00:00Z"}, "createdAt"),
    ],
)
def test_a_bad_session_is_refused_with_its_cause(api, fields, named):
    answer = api.post("/sessions", json={"cwd": "/work/api", **fields})
    assert answer.status_code == 400
    assert named in answer.json()["error"]


def test_a_session_cannot_end_before_it_began(api):
    start(api)
    assert api.post("/sessions/a/end", json={"ended_at": stamp("09:59")}).status_code == 400
