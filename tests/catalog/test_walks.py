"""Walk pages of a real store while the catalog changes underneath."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from hypothesis import Phase, settings, strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from minutebook.catalog import paging
from minutebook.catalog.catalog import Catalog
from minutebook.live.bridge import Bridge
from minutebook.store.catalog.listing import Selection
from minutebook.store.db import tables
from minutebook.store.db.database import open_store
from minutebook.store.ledger.rows import Rows, SessionRow
from tests.support import effort
from tests.support.clock import FakeClock
from tests.support.postgresql import on_both_databases

pytestmark = on_both_databases

picks = st.integers(0, 10_000)


def store_rows(connection, times):
    rows = Rows(connection)
    for session_id, at in times.items():
        rows.add(SessionRow.new(session_id, "/work", "claude", "laptop", "me", at))
    rows.save()


class Walk(RuleBasedStateMachine):
    """The model has each stored row's time and pin, and works out the carry by itself."""

    live_rows = (2, 8)
    page_sizes = (1, 4)
    overflows = 0

    def __init__(self, database):
        super().__init__()
        self.loop, self.stack = asyncio.Runner(), AsyncExitStack()
        self.store = self.loop.run(self.stack.enter_async_context(open_store(database)))
        self.loop.run(self.store.write(lambda connection: connection.execute(tables.sessions.delete())))
        self.clock = FakeClock("2026-12-25T18:00Z")
        self.bridge = Bridge(self.clock)
        self.catalog = Catalog(self.store, self.bridge)
        self.stored, self.pinned, self.turns = {}, set(), 0

    @initialize(data=st.data(), organized=st.booleans(), random=st.randoms(use_true_random=False))
    def fill(self, data, organized, random):
        live = data.draw(st.integers(*self.live_rows))
        self.selection = Selection(organized=organized)
        self.stored = {f"s{each}": self.clock.now - random.randrange(12) for each in range(live + 6)}
        self.loop.run(self.store.write(store_rows, self.stored))
        for session_id in [*list(self.stored)[:live], "only-live-1", "only-live-2"]:
            self.bridge.attach("/work", session_id)
            self.end_turn(session_id)
        self.begin_walk()

    def key(self, session_id, with_live=True):
        entry = self.bridge.sessions.get(session_id) if with_live else None
        at = self.stored.get(session_id) or entry.created_at
        pinned = self.selection.organized and session_id in self.pinned
        return not pinned, -max(at, (entry and entry.watermark) or 0), session_id

    def keys(self):
        return {each: self.key(each) for each in {*self.stored, *self.bridge.sessions}}

    def begin_walk(self):
        self.cursor, self.listed, self.guarded, self.last = None, set(), set(), None
        self.unmoved = self.keys()

    def end_turn(self, session_id):
        self.turns += 1
        self.clock.advance(ms=self.turns % 2)
        for state in ("running", "completed"):
            self.bridge.report(session_id, str(self.turns), state)

    def note_moves(self):
        now = self.keys()
        self.unmoved = {each: key for each, key in self.unmoved.items() if now.get(each) == key}

    @rule(pick=picks)
    def a_turn_ends(self, pick):
        session_id = sorted(self.keys())[pick % len(self.keys())]
        self.bridge.attach("/work", session_id)
        self.end_turn(session_id)
        self.note_moves()

    @precondition(lambda self: self.bridge.sessions)
    @rule(pick=picks, count=st.sampled_from([1, 1, 100]))
    def entries_retire(self, pick, count):
        live = list(self.bridge.sessions)
        for session_id in live[pick % len(live) :][:count]:
            self.bridge.close(session_id)
        self.note_moves()

    @precondition(lambda self: self.bridge.sessions.keys() - self.stored)
    @rule(age=st.integers(0, 200))
    def a_live_only_row_is_stored(self, age):
        session_id = min(self.bridge.sessions.keys() - self.stored)
        self.stored[session_id] = self.clock.now - age
        self.loop.run(self.store.write(store_rows, {session_id: self.stored[session_id]}))
        self.note_moves()

    @rule(pick=picks)
    def a_pin_flips(self, pick):
        session_id = sorted(self.stored)[pick % len(self.stored)]
        self.pinned ^= {session_id}
        self.loop.run(self.catalog.organize(None, session_id, pinned=session_id in self.pinned))
        self.note_moves()

    @rule(data=st.data())
    def next_page(self, data):
        self.read_page(data.draw(st.integers(*self.page_sizes)))

    def read_page(self, size):
        page = self.loop.run(self.catalog.page(self.selection, size, self.cursor))
        ids = [row.session_id for row in page.sessions]
        assert not self.guarded & set(ids), "a row that was listed while live came again"
        assert not self.listed & set(ids) & self.unmoved.keys()
        keys = [self.last] * bool(self.last) + [self.key(each) for each in ids]
        assert (len(ids) <= size, keys) == (True, sorted(set(keys)))
        self.listed.update(ids)
        self.guarded.update(each for each in ids if each in self.bridge.sessions)
        self.cursor = page.next_cursor
        if self.cursor is None:
            assert self.unmoved.keys() <= self.listed, "a row that kept its key was missed"
            self.begin_walk()
            return
        self.last = keys[-1]
        exposed = [
            each
            for each in self.guarded
            if each in self.stored and (True, -self.stored[each], each) > self.last
        ]
        excess = len(exposed) + len(self.guarded - self.stored.keys()) - 64
        if excess > 0:
            type(self).overflows += 1
            self.guarded -= set(sorted(exposed, key=lambda each: self.key(each, with_live=False))[:excess])

    def teardown(self):
        try:
            while getattr(self, "cursor", None):
                self.read_page(self.page_sizes[1])
        finally:
            self.loop.run(self.stack.aclose())
            self.loop.close()


class CrowdedWalk(Walk):
    live_rows = (70, 100)
    page_sizes = (25, 40)


def run(machine, database, examples):
    chosen = settings(
        max_examples=effort.cases(examples),
        stateful_step_count=30,
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    machine.overflows = 0
    run_state_machine_as_test(lambda: machine(database), settings=chosen)


def test_no_row_listed_while_live_repeats_and_no_row_that_kept_its_key_is_missed(database):
    run(Walk, database, 40)
    assert Walk.overflows == 0


@pytest.mark.slow
def test_past_64_ids_only_those_with_the_highest_stored_keys_can_repeat(database):
    run(CrowdedWalk, database, 15)
    assert CrowdedWalk.overflows > 0


@pytest.mark.slow
def test_the_walk_fails_with_the_carry_switched_off(database, monkeypatch):
    monkeypatch.setattr(paging, "carry", lambda *_: [])
    with pytest.raises(AssertionError, match="came again"):
        run(Walk, database, 160)
