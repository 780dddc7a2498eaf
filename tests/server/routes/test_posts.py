"""Posting activity, as an integrator does."""

import pytest

from minutebook.client import Client
from minutebook.models import EventUsage
from tests.support.billing import billed, work
from tests.support.clock import stamp
from tests.support.postgresql import on_both_databases

USAGE = {"id": "r1", "model": "claude-sonnet-4-5", "input_tokens": 1000, "cache_read_tokens": 500}


def start(api, session_id="s", **fields):
    return (
        api.post("/sessions", json={"id": session_id, "cwd": "/work/api", **fields}).raise_for_status().json()
    )


def post(api, *events, session_id="s", **fields):
    return (
        api.post(f"/sessions/{session_id}/activity", json={"events": events, **fields})
        .raise_for_status()
        .json()
    )


def tokens(api):
    totals = api.get("/reports/usage").json()["totals"]
    return totals["requests"], totals["input_tokens"], totals["cache_read_tokens"]


@on_both_databases
def test_an_earlier_start_widens_the_window_as_the_notice_advises(api):
    start(api)
    event = {"ts": stamp("17:40"), "usage": USAGE}
    [notice] = post(api, event)["notices"]
    assert ("an earlier `created_at`" in notice, tokens(api)) == (True, (0, 0, 0))
    assert start(api, created_at=stamp("17:30"))["created_at"] == "2026-12-25T17:30:00.000Z"
    assert (
        start(api, created_at=stamp("17:50"))["created_at"]
        == start(api)["created_at"]
        == "2026-12-25T17:30:00.000Z"
    )
    answer = post(api, event)
    assert (answer["recorded"], answer["notices"]) == (1, [])


@on_both_databases
def test_a_requests_id_counts_once_for_its_session_and_goes_with_a_purge(api):
    for name in ("s", "other"):
        start(api, name, created_at=stamp("10:00"))
        for time in ("10:00", "10:05"):
            post(api, *[{"ts": stamp(time), "usage": USAGE}] * 2, session_id=name)
    assert tokens(api) == (2, 2000, 1000)
    api.post("/sessions/other/purge").raise_for_status()
    assert tokens(api) == (1, 1000, 500)


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (
            {"by": "bot"},
            "`by` 'bot' is neither 'person' nor 'machine', and counts as the agent's work (2 events).",
        ),
        ({"by": ["bot"]}, "`by` ['bot'] is neither"),
        ({"input_tokens": 5}, "'input_tokens' is unknown, and was ignored. Token counts go in `usage`"),
        ({"usage": {**USAGE, "prompt_tokens": 5}}, "'prompt_tokens' of `usage` is unknown"),
        ({"usage": {**USAGE, "output_tokens": -1}}, "`usage` can't be read"),
        ({"usage": {**USAGE, "model": "a\0b"}}, "`usage` can't be read"),
        ({"usage": {"model": "m"}}, "missing required field `id`"),
        ({"usage": 5}, "`usage` can't be read"),
    ],
)
def test_what_is_not_understood_is_a_notice_and_the_minute_still_counts(api, fields, said):
    start(api, created_at=stamp("10:00"))
    answer = post(api, *[{"ts": stamp("10:00"), **fields}] * 2)
    [notice] = answer["notices"]
    assert (answer["recorded"], said in notice) == (1, True)


@on_both_databases
def test_an_unattended_hour_takes_nothing_from_the_persons(api):
    work(api, "mine", "acme/api", "10:00", "11:00")
    start(api, "bot", project="beta/ci", created_at=stamp("10:00"))
    times = [stamp(f"10:{minute:02}") for minute in range(60)]
    with Client(api.url) as client:
        used = EventUsage("r1", "claude-sonnet-4-5", input_tokens=7)
        assert client.post_activity("bot", [*times, (times[0], used)], unattended=True).recorded == 60
    assert (billed(api), tokens(api)) == ({"acme/api": 60}, (1, 7, 0))
    assert billed(api, include_unattended=True) == {"acme/api": 30, "beta/ci": 30}
    post(api, {"ts": stamp("12:00"), "by": "person"}, session_id="bot", unattended=True)
    assert billed(api) == {"acme/api": 60, "beta/ci": 1}


@pytest.mark.parametrize(("field", "underpriced"), [("ouput_tokens", 1), ("total_tokens", 0), ("latency", 0)])
def test_a_count_under_an_unknown_name_makes_the_cost_a_lower_bound(api, field, underpriced):
    api.post("/sessions", json={"id": "bot", "cwd": "/work/api", "created_at": stamp("10:00")})
    api.post("/sessions/bot/activity", json={"events": [{"ts": stamp("10:00"), "usage": USAGE | {field: 5}}]})
    assert api.get("/reports/usage").json()["totals"]["underpriced_requests"] == underpriced
