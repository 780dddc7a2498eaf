import pytest

from minutebook.common.clock import DAY, HOUR, MINUTE, format_instant
from minutebook.errors import Conflict, Forbidden, InvalidInput, SessionNotFound, Unavailable
from minutebook.live import bridge as bridge_module, session, session as session_module
from minutebook.live.bridge import Bridge
from minutebook.live.workspaces import Workspaces


@pytest.fixture
def bridge(clock):
    bridge = Bridge(clock, workspaces=Workspaces(["/tmp/*"]))
    bridge.attach("/work/api", "s")
    return bridge


@pytest.fixture
def heard(bridge):
    """Each event, with the watermark that a subscriber could read at that moment."""
    found = []
    bridge["s"].events.subscribe(
        lambda event: found.append(
            (event.type, event.prompt_id, bridge.live_state("-").sessions[0].updated_at)
        )
    )
    return found


CLOCKS = {"running": 7, "frozen": 0, "set back": -DAY, "ahead": 20 * MINUTE}


def after(milliseconds):
    def step(bridge):
        bridge.clock.advance(ms=milliseconds)
        bridge.tick()

    return step


ENDINGS = {
    "completes": lambda bridge: bridge.report("s", "p", "completed"),
    "fails": lambda bridge: bridge.report("s", "p", "error"),
    "is cancelled": lambda bridge: bridge.report("s", "p", "cancelled"),
    "passes its deadline": lambda bridge: bridge.tick(),
    "is closed": lambda bridge: bridge.close("s"),
    "is shut down": lambda bridge: bridge.shut_down(),
    "expires": after(45 * MINUTE),
}


@pytest.mark.parametrize("shift", CLOCKS.values(), ids=CLOCKS)
@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("state", ["running", "queued"])
def test_only_a_running_prompts_end_advances_the_watermark_and_only_once(
    bridge, clock, heard, state, ending, shift
):
    entry, created_at = bridge["s"], clock.now
    clock.advance(ms=shift)
    bridge.report("s", "p", state, deadline_ms=0 if "deadline" in ending else None)
    ENDINGS[ending](bridge)

    expected = format_instant(max(clock.now, created_at + 1)) if state == "running" else None
    kind = "turn_error" if ending in ("fails", "passes its deadline") else "turn_complete"
    goes = ending in ("is closed", "is shut down", "expires")
    assert heard == [(kind, "p", expected)] + [("session_closed", None, expected)] * goes
    assert (entry.updated_at, "s" in bridge.sessions) == (expected, not goes)


@pytest.mark.parametrize("shift", CLOCKS.values(), ids=CLOCKS)
def test_a_repeated_or_late_report_changes_nothing_and_leaves_the_next_prompt_alone(
    bridge, clock, heard, shift
):
    bridge.report("s", "p", "running")
    first = bridge.report("s", "p", "completed")
    clock.advance(ms=shift)
    bridge.report("s", "next", "running")
    bridge.wait_for_user("s", True, None)
    before = bridge["s"].status()
    late = [bridge.report("s", "p", state) for state in ("completed", "error", "running", "queued")]
    assert first.published
    assert {(each.state, each.published, each.updated_at) for each in late} == {
        ("completed", False, first.updated_at)
    }
    assert (len(heard), bridge["s"].status()) == (1, before)


@pytest.mark.parametrize("shift", CLOCKS.values(), ids=CLOCKS)
def test_nothing_but_a_terminal_moves_the_watermark_and_none_of_it_moves_the_version(bridge, clock, shift):
    version = bridge.live_state("/work/api").catalog_version
    for number, expected in enumerate([None, format_instant(max(clock.now + shift, clock.now + 1))]):
        clock.advance(ms=shift)
        bridge.report("s", f"p{number}", "queued")
        bridge.report("s", f"p{number}", "running")
        bridge.detach("s", bridge.attach("/work/api", "s").client_id)
        bridge.heartbeat("s")
        bridge.wait_for_user("s", True, True)
        assert bridge["s"].updated_at == expected
        bridge.report("s", f"p{number}", "completed")
    assert bridge.live_state("/work/api").catalog_version == version


def test_the_watermark_rises_strictly_whatever_the_clock_does(bridge, clock):
    start, marks = clock.now, []
    for number, now in enumerate([start - DAY, start, start, start + HOUR, start + 5, start + 2 * HOUR]):
        clock.now = now
        bridge.report("s", str(number), "running")
        bridge.report("s", str(number), "completed")
        marks.append(bridge["s"].watermark - start)
    assert marks == [1, 2, 3, HOUR, HOUR + 1, 2 * HOUR]


def test_a_session_that_comes_back_has_no_watermark(bridge):
    bridge.report("s", "p", "running")
    bridge.close("s")
    assert not bridge.attach("/work/api", "s").attached
    assert bridge["s"].updated_at is None


def test_starting_a_prompt_cancels_the_running_one_and_clears_its_waits(bridge, heard):
    bridge.report("s", "first", "running")
    bridge.wait_for_user("s", True, True)
    bridge.report("s", "second", "running")
    assert bridge.report("s", "second", "queued").state == "running"
    entry = bridge["s"]
    assert (entry.finished, entry.running, entry.permission, entry.question) == (
        {"first": "cancelled"},
        "second",
        False,
        False,
    )


def test_a_terminal_for_an_unknown_prompt_is_latched_as_never_having_run(bridge):
    assert bridge.report("s", "p", "completed").published
    assert (bridge.report("s", "p", "running").state, bridge["s"].updated_at) == ("completed", None)


def test_a_completion_after_the_deadline_is_too_late(bridge, clock):
    bridge.report("s", "p", "running", deadline_ms=1000)
    clock.advance(ms=1000)
    assert bridge.report("s", "p", "completed").state == "error"
    assert bridge["s"].status().turn_error.code == "prompt_deadline_exceeded"


def test_an_entry_expires_after_45_silent_minutes_or_12_hours_of_waiting(bridge):
    bridge.attach("/work/api", "waiting")
    bridge.wait_for_user("waiting", None, True)
    after(44 * MINUTE)(bridge)
    bridge.heartbeat("s")
    survivors = []
    for step in (44 * MINUTE, MINUTE, 12 * HOUR - 90 * MINUTE, MINUTE):
        after(step)(bridge)
        survivors.append(list(bridge.sessions))
    assert survivors == [["s", "waiting"], ["waiting"], ["waiting"], []]


def test_the_last_client_takes_an_idle_session_with_it_but_not_a_busy_one(bridge):
    busy = bridge.attach("/work/api", "busy")
    bridge.report("busy", "p", "running")
    with pytest.raises(InvalidInput, match="not attached"):
        bridge.detach("s", busy.client_id)
    bridge.detach("busy", busy.client_id)
    bridge.detach("s")
    assert list(bridge.sessions) == ["busy"]


def test_workspaces_keep_their_rows_and_versions_apart(bridge):
    def revisions():
        return [
            bridge.live_state(each).catalog_version.revision for each in ("/work/api/", "/work/x/../web", "-")
        ]

    bridge.attach("/work/web", "w")
    assert [row.session_id for row in bridge.live_state("/work/web").sessions] == ["w"]
    assert revisions() == [1, 1, 2]
    with pytest.raises(Conflict):
        bridge.attach("/work/api", "w")
    with pytest.raises(Forbidden):
        bridge.attach("/tmp/download")
    bridge.close("w")
    assert revisions() == [1, 2, 3]


def test_each_cap_refuses_clearly(bridge):
    for number in range(session_module.MAX_QUEUED):
        bridge.report("s", str(number), "queued")
    for _ in range(session.MAX_SUBSCRIBERS):
        bridge["s"].events.subscribe(lambda event: None)
    for _ in range(bridge_module.MAX_SESSIONS - 1):
        bridge.attach("/work/api")
    with pytest.raises(Unavailable, match="100 queued prompts"):
        bridge.report("s", "more", "queued")
    with pytest.raises(Unavailable, match="64 subscribers"):
        bridge["s"].events.subscribe(print)
    with pytest.raises(Unavailable, match="10,000 live sessions"):
        bridge.attach("/work/api")
    assert bridge.attach("/work/api", "s").attached


def test_memory_of_old_turns_is_bounded_and_a_replay_says_what_is_gone(bridge):
    for number in range(1000):
        bridge.report("s", str(number), "completed")
    replay = bridge["s"].events.replay(after=5)
    assert (len(bridge["s"].finished), len(replay)) == (session_module.REMEMBERED, session.REPLAYED + 2)
    assert replay[0].data == {
        "reason": "ring_evicted",
        "lastDeliveredId": 5,
        "earliestAvailableId": replay[1].id,
    }


def test_a_host_that_has_found_its_session_archived_gets_no_stale_wait_back(clock):
    bridge = Bridge(clock)
    bridge.attach("/work/api", "s")
    bridge.wait_for_user("s", True, None)
    bridge.archive("s")
    with pytest.raises(SessionNotFound):
        bridge.wait_for_user("s", False, None)
    bridge.unarchive("s")
    assert bridge.sessions == {}
