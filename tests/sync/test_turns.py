from minutebook.agents.base.state import Thread
from minutebook.common.clock import MINUTE
from minutebook.live.observed_state import ObservedState
from minutebook.sync import syncer


def test_a_named_turn_that_is_first_seen_midway_has_run_since_its_start():
    thread = Thread(session_id="s", first_cwd="/work", turn_id="t", turn_span=(MINUTE, 8 * MINUTE))
    [signal] = syncer.turn_signals("codex", thread, [], now=8 * MINUTE)
    observed = ObservedState()
    observed.begin_turn(signal)
    assert observed.busy_period.began_at == MINUTE
