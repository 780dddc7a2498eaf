from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, strategies as st

from minutebook.models import Totals
from minutebook.reports import answers
from minutebook.reports.answers import totals
from minutebook.timeline.days import project_days, whole_days as days
from tests.support.clock import minute
from tests.support.work import query, work
from tests.timeline.test_spans import slow_join


def entries(found, asked):
    return [answers.as_entry(each) for each in project_days(found, asked)]


def times(entry):
    return [(block.start[11:16], block.end[11:16]) for block in entry.blocks]


def test_three_agents_in_the_same_hour_are_60_active_and_180_agent_minutes():
    agents = [work("10:00..11:00", session=name, agent=name) for name in ("claude", "codex", "gemini")]
    [entry] = entries(agents, query())
    assert (entry.active_minutes, entry.block_minutes, entry.agent_minutes) == (60, 60, 180)
    assert (entry.total_sessions, entry.blocks[0].agents) == (3, ["claude", "codex", "gemini"])
    assert days(agents, query())[0].peak_concurrency == 3


def test_sessions_on_one_project_join_into_one_block():
    [entry] = entries([work("10:00"), work("10:25", session="b", branch="fix")], query())
    assert times(entry) == [("10:00", "10:26")]
    assert (entry.blocks[0].session_ids, entry.blocks[0].branches) == (["a", "b"], ["fix", "main"])


def test_totals_count_a_minute_once_across_projects_and_never_bridge_between_them():
    both = [work("10:00..11:00"), work("10:30..11:30", "11:50", session="b", project="web"), work("12:10")]
    assert totals(days(both, query())) == Totals(active_minutes=92, block_minutes=112, agent_minutes=122)


def test_people_are_never_merged():
    team = [work("10:00..11:00", person="ann"), work("10:00..11:00", "11:10", session="b", person="bo")]
    assert [(each.person, each.block_minutes) for each in entries(team, query())] == [("ann", 60), ("bo", 71)]
    assert totals(days(team, query())).active_minutes == 121


def test_estimated_minutes_are_what_only_a_fallback_span_accounts_for():
    [entry] = entries([work("10:00", "10:20"), work("10:10..11:00", session="b", estimated=True)], query())
    assert (entry.active_minutes, entry.block_minutes, entry.estimated_minutes) == (2, 60, 39)


def test_a_gap_across_midnight_is_bridged_and_then_cut():
    night = [work("2026-12-24T22:50Z", "2026-12-24T23:10Z")]
    later, earlier = entries(night, query("2026-12-24", "2026-12-25", "Europe/Berlin"))
    assert (str(earlier.work_date), times(earlier)) == ("2026-12-24", [("22:50", "23:00")])
    assert (str(later.work_date), times(later)) == ("2026-12-25", [("23:00", "23:11")])


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("America/New_York", "2026-03-08", 23),
        ("America/New_York", "2026-11-01", 25),
        ("America/Santiago", "2026-09-06", 23),  # it has no midnight
        ("America/Havana", "2026-11-01", 25),  # it has two
        ("Australia/Lord_Howe", "2026-10-04", 23.5),
    ],
)
def test_a_block_is_cut_at_local_midnight_on_short_and_long_days(zone, day, hours):
    [entry] = entries([work("2026-01-01T00:00Z..2026-12-01T00:00Z")], query(day, zone=zone))
    assert entry.block_minutes == entry.active_minutes == hours * 60


def test_entries_come_newest_day_first_then_by_project():
    found = entries(
        [work("10:00", project="web"), work("10:00", "2026-12-24T10:00Z")], query("2026-12-24", "2026-12-25")
    )
    assert [(each.work_date.day, each.project) for each in found] == [(25, "api"), (25, "web"), (24, "api")]


@pytest.mark.parametrize(
    "only", [{"project": "web"}, {"project": "/work/web"}, {"agent": "codex"}, {"machine": "m"}]
)
def test_filters(only):
    mixed = [work("10:00"), work("10:05", session="b", project="web", agent="codex", machine="m")]
    assert [times(each) for each in entries(mixed, query(**only))] == [[("10:05", "10:06")]]


MIDNIGHT = minute("2026-11-01T04:00Z")
some_work = st.builds(
    lambda minutes, session, project, estimated: work(
        *((MIDNIGHT + each, MIDNIGHT + each + 1) for each in minutes),
        session=session,
        lineage=session[0],
        project=project,
        estimated=estimated,
    ),
    st.sets(st.integers(-150, 150), max_size=8),
    st.sampled_from(["a", "a-fork", "b"]),
    st.sampled_from(["api", "web"]),
    st.booleans(),
)


@given(st.lists(some_work, max_size=6), st.integers(0, 45), st.sampled_from(["2026-10-31", "2026-11-01"]))
def test_the_measures_equal_a_count_minute_by_minute(found, gap, day):
    zone = ZoneInfo("America/New_York")

    def count(minutes):
        return sum(str(datetime.fromtimestamp(each * 60, zone).date()) == day for each in minutes)

    def minutes(some):
        return {at for each in some for span in each.minutes.spans() for at in range(*span)}

    def in_blocks(some):
        by_project = (minutes(each for each in some if each.project == name) for name in ("api", "web"))
        return {each for own in by_project for block in slow_join(own, gap) for each in range(*block)}

    def measure(some):
        real = [each for each in some if not each.estimated]
        by_agents = sum(count(minutes(each for each in real if each.lineage == name)) for name in "ab")
        return (
            count(minutes(real)),
            count(in_blocks(some)),
            by_agents,
            count(in_blocks(some) - in_blocks(real)),
        )

    def figures(of):
        return of.active_minutes, of.block_minutes, of.agent_minutes, of.estimated_minutes

    asked = query(day, zone=zone.key, gap=gap)
    assert figures(totals(days(found, asked))) == measure(found)
    for entry in entries(found, asked):
        assert figures(entry) == measure([each for each in found if each.project == entry.project])
        assert sum(block.active_minutes for block in entry.blocks) == entry.active_minutes
