from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, strategies as st

from minutebook.billing.calculation.bill import _STEP_DAYS, refuse_ties, work_out
from minutebook.billing.calculation.timesheet import as_timesheet
from minutebook.billing.terms import Options
from minutebook.config.settings import ClientSettings
from minutebook.errors import InvalidInput
from tests.support.clock import minute
from tests.support.work import inputs_of, query, saved, work


def sheet(*done, clients=None, asked=None, **options):
    """A project with no client is on `active` here, whose figures are the easiest to follow."""
    inputs = inputs_of(done, clients or {})
    bill = work_out(inputs, asked or query(), Options(unassigned_basis="active", **options))
    refuse_ties(bill, Options(**options))
    return as_timesheet(bill, inputs.clients, Options(**options), [], [], [], {})


def billed(*done, **rest):
    return {row.client: row.billed_minutes for row in sheet(*done, **rest).rows}


OVERLAPPING = work("10:00..11:00", project="A"), work("10:30..11:30", project="B")


def test_an_overlap_is_split_or_given_to_each():
    assert billed(*OVERLAPPING) == {"A": 45, "B": 45}
    assert billed(*OVERLAPPING, overlap="each") == {"A": 60, "B": 60}


def test_shares_are_computed_before_any_filter():
    assert billed(*OVERLAPPING, client="A") == billed(*OVERLAPPING, asked=query(project="A")) == {"A": 45}


@pytest.mark.parametrize("basis", ["active", "blocks"])
def test_work_beats_a_bridged_pause(basis):
    done = work("10:00", "10:31", project="A"), work("10:01..10:31", project="B")
    assert billed(*done, basis=basis) == {"A": 2, "B": 30}


def test_a_pause_is_shared_by_the_clients_that_claim_it():
    done = [work("10:00", "10:11", project=name) for name in "AB"]
    assert billed(*done, basis="blocks") == {"A": 6, "B": 6}
    assert billed(*done, clients={"A": ClientSettings(("A",), "blocks")}) == {"A": 11, "B": 1}


def test_thirds_are_exact():
    done = [work("10:00..10:45", project=name) for name in "ABC"]
    assert billed(*done, round_to=15) == {"A": 15, "B": 15, "C": 15}


def test_people_share_nothing():
    done = work("10:00..11:00", project="A", person="ann"), work("10:00..11:00", project="B", person="bob")
    assert billed(*done) == {"A": 60, "B": 60}


def test_a_client_has_blocks_over_all_its_projects_and_flags_beat_its_terms():
    done = work("10:00", project="acme/api"), work("10:20", project="web", root="/clients/acme/web")
    clients = {"Acme": ClientSettings(("acme/*", "/clients/acme/*"), "blocks", 15)}
    (row,) = sheet(*done, clients=clients).rows
    assert (row.active_minutes, row.block_minutes, row.minutes, row.billed_minutes) == (2, 21, 21, 30)
    assert billed(*done, clients=clients, basis="active", round_to=1) == {"Acme": 2}


def test_a_project_of_two_clients_names_both():
    with pytest.raises(InvalidInput, match=r"'api' matches the clients 'One' .by 'a.'. and 'Two'"):
        sheet(
            work("10:00"),
            clients={"One": ClientSettings(("a*",)), "Two": ClientSettings(("/work/*",))},
            client="One",
        )


def test_money_is_rounded_half_up_per_row_and_summed_per_currency():
    clients = {
        "A": ClientSettings(("A",), "active", rate=Decimal("0.30"), currency="EUR"),
        "B": ClientSettings(("B",), "active", rate=Decimal(100), currency="USD"),
    }
    done = (
        work("10:00", "2026-12-24T10:00Z", project="A"),
        work("12:00", project="B"),
        work("13:00", project="C"),
    )
    found = sheet(*done, clients=clients, asked=query("2026-12-24", "2026-12-25"))
    assert [row.amount for row in found.rows] == ["0.01", "0.01", "1.67", None]
    assert found.totals.amounts == {"EUR": "0.02", "USD": "1.67"}


def test_unattended_and_estimated_time_is_left_out_and_counted():
    done = work("10:00"), work("10:00..10:10", unattended=True), work("12:00..12:20", estimated=True)
    assert sheet(*done).notices == ["Left out 9 unattended minutes.", "Left out 20 estimated minutes."]
    assert billed(*done) == {"api": 1}
    assert billed(*done, include_unattended=True) == {"api": 10}
    assert billed(*done, include_unattended=True, include_estimated=True) == {"api": 30}


MIDNIGHT = minute("00:00")


@given(
    st.dictionaries(
        st.sampled_from("ABCD"),
        st.tuples(st.sets(st.integers(-60, 60), min_size=1), st.booleans()),
        min_size=1,
    ),
    st.integers(0, 30),
)
def test_split_rows_match_a_slow_count_and_add_up_to_clock_time(plan, gap):
    def claims(name, at):
        worked, bridges = plan[name]
        before, after = [m for m in worked if m < at], [m for m in worked if m > at]
        return bridges and before and after and min(after) - max(before) - 1 <= gap

    expected, clock_time = {}, 0
    for at in range(-60, 61):
        sharers = [name for name in plan if at in plan[name][0]] or [
            name for name in plan if claims(name, at)
        ]
        clock_time += bool(sharers)
        for name in sharers:
            key = 24 if at < 0 else 25, name
            expected[key] = expected.get(key, 0) + Fraction(1, len(sharers))
    done = [
        work(*((MIDNIGHT + m, MIDNIGHT + m + 1) for m in worked), project=name)
        for name, (worked, _) in plan.items()
    ]
    clients = {
        name: ClientSettings((name,), "blocks" if bridges else "active")
        for name, (_, bridges) in plan.items()
    }
    inputs = inputs_of(done, clients)
    found = work_out(inputs, query("2026-12-24", "2026-12-25", gap=gap), Options())
    assert {(line.row.date.day, line.row.client): line.exact for line in found.lines} == expected
    assert as_timesheet(found, inputs.clients, Options(), [], [], [], {}).totals.minutes == clock_time


def test_work_that_a_filter_hides_is_not_billed_as_a_pause():
    done = work("10:00", "10:29", project="api"), work("10:01..10:29", project="web")
    clients = {"A": ClientSettings(("api", "web"), "blocks")}
    parts = [billed(*done, clients=clients, asked=query(project=each))["A"] for each in ("api", "web", None)]
    assert parts == [2, 28, 30]


def test_a_minute_that_is_billed_as_a_pause_is_not_called_left_out():
    done = work("10:00", "10:29"), work("10:01..10:31", estimated=True)
    assert sheet(*done, basis="blocks").notices == ["Left out 1 estimated minute."]


def test_estimated_time_that_is_billed_is_named_and_is_not_active():
    found = sheet(work("10:00"), work("10:00..12:00", estimated=True), include_estimated=True)
    assert (found.totals.active_minutes, found.totals.billed_minutes) == (1, 120)
    assert found.notices == ["Includes 119 estimated minutes."]


def test_a_project_whose_folders_match_two_clients_is_an_error():
    clients = {"C": ClientSettings(("/c/*",)), "D": ClientSettings(("/d/*",))}
    with pytest.raises(InvalidInput, match=r"'C' .* and 'D'"):
        sheet(work("10:00", root="/c/api"), work("11:00", root="/d/api"), clients=clients, client="D")


def test_a_mistyped_client_is_pointed_out():
    clients = {"Acme": ClientSettings(basis="active")}
    assert "is named 'acme'" in sheet(work("10:00"), clients=clients, client="acme").notices[0]
    assert sheet(work("10:00", project="Acme"), clients=clients, client="Acme").notices == []


NIGHT = work("12:00..20:00", project="A", acts=["12:00"])


def test_the_attended_basis_bills_only_the_time_near_an_act():
    assert billed(NIGHT, basis="attended") == {"A": 16}
    assert billed(NIGHT, clients={"A": ClientSettings(basis="attended")}) == {"A": 16}
    assert sheet(NIGHT, basis="attended").notices == [
        "Left out 7h 44m of agents' work, since nobody was there."
    ]


def test_attended_blocks_join_over_a_clients_projects_and_any_sessions_act_counts():
    done = (
        work("10:00", project="api"),
        work("10:10", project="web"),
        work("10:05", project="other", acts=["10:05"]),
    )
    clients = {"A": ClientSettings(("api", "web"), "attended")}
    assert billed(*done, clients=clients) == {"A": 10, "other": 1}
    assert billed(*done, clients=clients, client="A", overlap="each") == {"A": 11}


def test_a_running_minute_is_a_pause_that_another_clients_work_beats():
    done = (
        work("10:00", "10:50", project="A", acts=["10:45"], running=["10:30..10:50"]),
        work("10:40", project="B"),
    )
    assert billed(*done, basis="attended") == {"A": 20, "B": 1}


def test_the_attended_basis_says_how_many_minutes_were_of_unknown_kind():
    found = sheet(work("10:00", "10:20", unknown=["10:00", "10:20"]), basis="attended")
    assert (found.totals.billed_minutes, found.notices[0][:26]) == (21, "Counted 2 minutes as yours")


def test_what_is_included_is_billed_in_full_on_the_attended_basis():
    done = work("10:00", acts=["10:00"]), work("03:00..03:10", unattended=True)
    assert billed(*done, basis="attended") == {"api": 1}
    assert billed(*done, basis="attended", include_unattended=True) == {"api": 11}


_NEAR_MIDNIGHT = st.sets(st.integers(-70, 70), max_size=6)


@given(
    st.lists(st.tuples(st.sampled_from("AB"), _NEAR_MIDNIGHT, _NEAR_MIDNIGHT), min_size=1, max_size=4),
    st.sampled_from(["active", "blocks", "attended", "focus"]),
)
def test_a_long_range_has_the_rows_of_a_short_one_where_its_steps_meet(plan, basis):
    def at(offsets):
        return [(minute("00:00") + offset, minute("00:00") + offset + 1) for offset in offsets]

    done = [
        work(*at(worked | acts | {0}), session=f"s{number}", project=project, acts=at(acts))
        for number, (project, worked, acts) in enumerate(plan)
    ]
    long = query(str(date(2026, 12, 25) - timedelta(_STEP_DAYS)), "2026-12-25")
    short = query("2026-12-24", "2026-12-25")
    assert sheet(*done, asked=long, basis=basis) == sheet(*done, asked=short, basis=basis)


def test_unassigned_editor_time_is_counted_in_a_step_without_the_client_on_focus():
    done = (
        work("10:00", project="A", acts=["10:00"]),
        saved("2026-10-05T10:00Z", "2026-10-05T10:10Z", project="B"),
    )
    clients = {"Acme": ClientSettings(projects=("A",), basis="focus")}
    assert sheet(*done, clients=clients, asked=query("2026-10-01", "2026-12-28")).unassigned_minutes == 11
