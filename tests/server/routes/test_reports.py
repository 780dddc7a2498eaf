import pytest

from tests.support.clock import stamp
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked

pytestmark = on_both_databases


def history(api, **query):
    return api.get("/sessions/history", params=query).json()


def test_an_entry_has_the_documented_shape(api):
    worked(api, "a", "08:12", "08:30", project="acme/api", agent="claude", branch="main")
    block = {"start": "2026-12-25T08:12:00.000Z", "end": "2026-12-25T08:31:00.000Z", "active_minutes": 2}
    block |= {"session_ids": ["a"], "agents": ["claude"], "machines": ["laptop"], "branches": ["main"]}
    measures = {"active_minutes": 2, "block_minutes": 19, "agent_minutes": 2, "estimated_minutes": 0}
    measures |= {
        "running_minutes": 0,
        "attended_minutes": 19,
        "focus_minutes": 19,
    }
    entry = {
        "work_date": "2026-12-25",
        "project": "acme/api",
        "person": "me",
        "total_sessions": 1,
        **measures,
    }
    assert history(api) == {"entries": [{**entry, "blocks": [block]}], "next_cursor": None}
    assert api.get("/reports/totals").json() == {"totals": measures}
    assert api.get("/reports/days").json()["days"] == [
        {"work_date": "2026-12-25", "peak_concurrency": 1, **measures}
    ]
    assert len(history(api, gap=5)["entries"][0]["blocks"]) == 2


def test_minutes_come_back_exactly_across_hours_and_weeks(api):
    times = [
        f"2026-12-{day:02}T{time}:00.000Z"
        for day in (1, 8, 20)
        for time in ("00:00", "00:58", "00:59", "01:00")
    ]
    worked(api, "a", *times)
    assert api.get("/sessions/a/activity").json()["minutes"] == times
    assert api.get("/reports/totals?days=30").json()["totals"]["active_minutes"] == 12


def test_a_session_that_never_had_activity_falls_back_to_its_span(api):
    for name in ("beat", "ended", "neither", "worked"):
        api.post("/sessions", json={"id": name, "cwd": f"/{name}", "created_at": stamp("10:00:30")})
    for name in ("beat", "worked"):
        api.post(f"/sessions/{name}/heartbeat", json={"at": stamp("10:20:10")})
    for name in ("beat", "ended"):
        api.post(f"/sessions/{name}/end", json={"ended_at": stamp("12:00")})
    api.post("/sessions/worked/activity", json={"events": [{"ts": stamp("10:05")}]})
    found = {
        each["project"]: (each["block_minutes"], each["estimated_minutes"])
        for each in history(api)["entries"]
    }
    assert found == {"/beat": (21, 21), "/ended": (120, 120), "/worked": (1, 0)}


def test_no_result_depends_on_the_range(api):
    worked(api, "a", "2026-12-23T23:29Z", "2026-12-24T00:00Z", "2026-12-24T23:59Z", "2026-12-25T00:30Z")
    whole = history(api, days=3)["entries"]
    assert [each["block_minutes"] for each in whole] == [31, 2, 31]
    assert [
        history(api, **{"from": each["work_date"], "to": each["work_date"]})["entries"][0] for each in whole
    ] == whole


@pytest.mark.parametrize("size", [1, 4])
def test_pages_add_up_to_the_whole(api, size):
    for number, project in enumerate(["api", "web", "cli"]):
        worked(
            api,
            project,
            *(f"2026-{month}-{10 + number // 2}T10:00Z" for month in ("08", "11", "12")),
            project=project,
        )
    walked, cursor = [], ""
    while cursor is not None:
        page = history(api, days=36_600, size=size, cursor=cursor)
        assert 0 < len(page["entries"]) <= size
        walked, cursor = walked + page["entries"], page["next_cursor"]
    assert len(walked) == 9
    assert walked == history(api, days=200)["entries"]


def test_a_cursor_is_bound_to_its_filters(api):
    worked(api, "a", "2026-12-24T10:00Z", "10:00")
    assert history(api, cursor=history(api, size=1)["next_cursor"], agent="codex")["code"] == "invalid_cursor"


def test_a_bad_query_is_refused_with_its_cause(api):
    named = {
        "days=0": "days",
        "days=many": "days",
        "days=3&from=2026-12-01": "not both",
        "from=2026-12-02&to=2026-12-01": "after",
        "from=yesterday": "from",
        "to=9999-12-31": "9998",
        "tz=Mars/Olympus": "Mars/Olympus",
        "tz=../../etc/passwd": "time zone",
        "tz=Europe": "time zone",
        "tz=" + "a/" * 300: "time zone",
        "tz=" + "a/" * 300 + "a": "time zone",
        "gap=-1": "gap",
        "size=501": "size",
        "cursor=%F0%9F%92%A5": "cursor",
    }
    for query, cause in named.items():
        answer = api.get(f"/sessions/history?{query}")
        assert (answer.status_code, cause in answer.json()["error"]) == (400, True), (query, answer.text)


def test_a_cursor_without_its_range_goes_on_in_that_range(api):
    for day in ("11-01", "11-02", "11-03", "12-25"):
        worked(api, day, f"2026-{day}T10:00Z")
    cursor = api.get("/sessions/history?from=2026-11-02&size=1").json()["next_cursor"]
    rest = api.get("/sessions/history", params={"cursor": cursor}).json()["entries"]
    assert [entry["work_date"] for entry in rest] == ["2026-11-03", "2026-11-02"]
