import pytest

from minutebook.live.bridge import Bridge
from minutebook.live.observer import Observer
from minutebook.signals import Signal
from tests.support.replay import Story


@pytest.fixture
def tell(clock):
    """Takes `kind@second[:turn][/subagent][+tool]`, and returns the story so far."""
    bridge = Bridge(clock, untrusted=["/secret"])
    observer, story = Observer(bridge), Story(bridge)

    def run(script, cwd="/work"):
        for word in script.split():
            word, _, tool = word.partition("+")
            word, _, subagent = word.partition("/")
            word, _, turn = word.partition(":")
            kind, second = word.split("@")
            signal = Signal(
                "s",
                "claude",
                kind,
                int(second) * 1000,
                turn or None,
                cwd,
                subagent=subagent or None,
                tool=tool or None,
            )
            observer.observe(signal, "laptop", "me")
        return story["s"] if story.words else None

    run.bridge = bridge
    return run


@pytest.mark.parametrize(
    ("script", "story"),
    [
        pytest.param("busy@1 start@2:a idle@3 end@4:a", "run done", id="a nameless turn takes the first id"),
        pytest.param("busy@1 idle@3 start@2:a end@4:a", "run done", id="its hooks come after it has ended"),
        pytest.param(
            "start@1:a end@2:a start@3:b end@4:a", "run done run", id="a late end spares the next turn"
        ),
        pytest.param("busy@5 end@2:a", "run", id="an older end doesn't name a newer turn"),
        pytest.param("start@5:b start@1:a", "run", id="a late start doesn't cancel a newer turn"),
        pytest.param("start@1:a start@2:b", "run cancelled run", id="the next prompt ends a stuck turn"),
        pytest.param("start@1:a end@2:a permission@3:a", "run done", id="a finished turn can't wait"),
        pytest.param("start@1:a question@2:a permission@3", "run question", id="a question stays one"),
        pytest.param(
            "start@1:a permission@2:a+Web tool@3:a+Grep", "run permission", id="another tool runs beside"
        ),
        pytest.param(
            "start@1:a permission@2:a+Web tool@3:a+Web", "run permission run", id="the tool that waited ran"
        ),
        pytest.param("start@1:a end@2:a busy@9", "run done run", id="the status is still busy after an end"),
        pytest.param("permission@1:a", "permission", id="a wait is the first thing seen"),
        pytest.param(
            "start@1:a permission@3:a busy@2", "run permission", id="an older status clears nothing"
        ),
        pytest.param(
            "start@1:a permission@2/x tool@3/y tool@4:a", "run permission", id="only who waits resumes"
        ),
        pytest.param(
            "start@1:a end@2:a permission@3/x", "run done permission", id="a background subagent waits"
        ),
        pytest.param(
            "start@1:a close@2 start@3:a end@4:b", "run cancelled closed", id="late events don't revive"
        ),
        pytest.param(
            "open@1 close@2 open@3 close@2 start@4:b", "closed run", id="a repeated close spares a resume"
        ),
    ],
)
def test_signals_in_any_order(tell, script, story):
    assert tell(script) == story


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
