from itertools import permutations

import pytest
from hypothesis import given, settings, strategies as st
from msgspec.structs import replace

from minutebook.live.bridge import Bridge
from minutebook.live.observer import Observer
from minutebook.live.workspaces import Workspaces
from minutebook.messages import Signal
from tests.support import effort
from tests.support.replay import Story


def parse(word, cwd="/work"):
    """A signal is written as `kind@second[:turn][/subagent][+tool]`."""
    word, _, tool = word.partition("+")
    word, _, subagent = word.partition("/")
    word, _, turn = word.partition(":")
    kind, second = word.split("@")
    return Signal(
        "s",
        "claude",
        kind,
        int(second) * 1000,
        turn or None,
        cwd,
        subagent=subagent or None,
        tool=tool or None,
    )


def listener(clock):
    """Returns a function that takes signals, and returns the story so far."""
    bridge = Bridge(clock, workspaces=Workspaces(["/secret"]))
    observer, story = Observer(bridge), Story(bridge)

    def run(script, cwd="/work"):
        for word in script.split():
            observer.observe(parse(word, cwd), "laptop", "me")
        return story["s"] if story.words else None

    run.bridge, run.observer = bridge, observer
    return run


@pytest.fixture
def tell(clock):
    return listener(clock)


def final_state(clock, words):
    tell = listener(clock)
    tell(" ".join(words))
    session = tell.bridge.sessions.get("s")
    return (bool(session.running), session.permission, session.question) if session else "closed"


def in_time_order(words):
    return sorted(words, key=lambda word: parse(word).at)


STORIES = {
    "a nameless turn takes the first id": ("busy@1 start@2:a idle@3 end@4:a", "run done"),
    "its hooks come after it has ended": ("busy@1 idle@3 start@2:a end@4:a", "run done"),
    "a late end spares the next turn": ("start@1:a end@2:a start@3:b end@4:a", "run done run"),
    "an older end doesn't name a newer turn": ("busy@5 end@2:a", "run"),
    "a late start doesn't cancel a newer turn": ("start@5:b start@1:a", "run"),
    "the next prompt ends a stuck turn": ("start@1:a start@2:b", "run cancelled run"),
    "a finished turn can't wait": ("start@1:a end@2:a permission@3:a", "run done"),
    "a question stays one": ("start@1:a question@2:a permission@3", "run question"),
    "another tool runs beside": ("start@1:a permission@2:a+Web tool@3:a+Grep", "run permission"),
    "the tool that waited ran": ("start@1:a permission@2:a+Web tool@3:a+Web", "run permission run"),
    "the status is still busy after an end": ("start@1:a end@2:a busy@9", "run done run"),
    "a wait is the first thing seen": ("permission@1:a", "permission"),
    "an older status clears nothing": ("start@1:a permission@3:a busy@2", "run permission"),
    "only who waits resumes": ("start@1:a permission@2/x tool@3/y tool@4:a", "run permission"),
    "a background subagent waits": ("start@1:a end@2:a permission@3/x", "run done permission"),
    "late events don't revive": ("start@1:a close@2 start@3:a end@4:b", "run cancelled closed"),
    "a repeated close spares a resume": ("open@1 close@2 open@3 close@2 start@4:b", "closed run"),
    "a wait outlasts a late end and start": (
        "start@1 permission@4 end@2 start@3",
        "run permission done permission",
    ),
}


@pytest.mark.parametrize(("script", "story"), STORIES.values(), ids=STORIES)
def test_what_subscribers_hear(tell, script, story):
    assert tell(script) == story


@pytest.mark.parametrize("script", [script for script, _ in STORIES.values()], ids=STORIES)
def test_signals_in_any_order(clock, script):
    words = script.split()
    expected = final_state(clock, in_time_order(words))
    assert {final_state(clock, order) for order in permutations(words)} == {expected}


SHAPES = [
    "start@{}",
    "busy@{}",
    "tool@{}",
    "permission@{}",
    "question@{}",
    "end@{}",
    "idle@{}",
    "open@{}",
    "close@{}",
]
SHAPES += [
    "start@{}:a",
    "end@{}:a",
    "start@{}:b",
    "permission@{}:b",
    "end@{}:b",
    "permission@{}/x",
    "tool@{}/x",
]


@pytest.mark.slow
@settings(max_examples=effort.cases(500))
@given(st.lists(st.sampled_from(SHAPES), min_size=1, max_size=7), st.randoms())
def test_random_signals_in_any_order_and_with_repeats(clock, shapes, dice):
    words = [shape.format(second) for second, shape in enumerate(shapes, 1)]
    shuffled = dice.sample(words * 2, len(words) * 2)
    assert final_state(clock, shuffled) == final_state(clock, words)


def test_a_wait_holds_through_more_signals_than_are_kept(tell):
    tell("start@1:a permission@2:a+Web " + " ".join(f"tool@{second}:a+Grep" for second in range(3, 200)))
    assert tell("busy@3") == "run permission"
    assert tell("end@200:a") == "run permission done"


def test_a_transcript_ends_the_prompt_that_a_host_reported(tell):
    tell("open@1")
    tell.bridge.report("s", "hosts-own", "running")
    assert tell("end@2", cwd=None) == "run done"
    assert tell.bridge["s"].finished == {"hosts-own": "completed"}


def test_only_later_news_brings_an_expired_session_back(tell, clock):
    tell("start@1:a end@5:a")
    clock.advance(minutes=45)
    tell.bridge.tick()
    assert tell("busy@2 tool@6") == "run done closed"
    assert tell("start@7:b") == "run done closed run"


def test_a_nameless_turn_is_published_under_the_id_that_it_adopts(tell):
    tell("busy@1 start@2:a idle@3")
    assert tell.bridge["s"].finished == {"a": "completed"}


def test_finished_turns_are_remembered_for_ten_minutes(tell, clock):
    tell("start@1:a end@2:a close@3")
    clock.advance(minutes=9)
    assert tell("start@9:a") == "run done closed"
    clock.advance(minutes=1)
    assert tell("start@9:a") == "run done closed run"


def test_an_untrusted_workspace_gets_no_live_state(tell):
    assert tell("open@1 start@2:a", cwd="/secret") is None


def test_an_end_that_names_the_running_turn_is_never_too_late(tell):
    tell("start@1:a " + " ".join(f"tool@{second}/x" for second in range(3, 200)))
    assert tell("end@2:a") == "run done"


def test_a_nameless_turn_still_ends_after_a_host_has_set_a_wait(tell):
    tell("busy@1")
    tell.bridge.wait_for_user("s", True, None)
    assert tell("end@3:a") == "run permission done"


def test_an_end_whose_start_was_missed_keeps_its_own_outcome(tell):
    tell("open@1")
    tell.observer.observe(replace(parse("idle@1"), outcome="cancelled"), "laptop", "me")
    assert tell("end@2:a open@3 tool@4:a") == "done"
