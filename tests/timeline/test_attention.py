"""The new measures and the attended basis, beside a slow and obvious version of them."""

from collections import Counter
from fractions import Fraction

from hypothesis import given, settings, strategies as st
from msgspec.structs import replace

from minutebook.billing.calculation.bill import work_out
from minutebook.billing.terms import Options
from minutebook.config.settings import ClientSettings
from minutebook.timeline.days import add_up, project_days, whole_days
from minutebook.timeline.work import by_project, group
from tests.support import effort
from tests.support.clock import minute
from tests.support.work import inputs_of, query, work

MIDNIGHT = minute("00:00")
TODAY = range(MIDNIGHT, MIDNIGHT + 1440)


def minutes(most):
    chosen = st.sets(st.integers(MIDNIGHT - 60, MIDNIGHT + 90), max_size=most)
    return chosen.map(lambda some: [(each, each + 1) for each in some])


some_work = st.builds(
    lambda spans, **fields: work(*spans, **fields),
    minutes(8),
    acts=minutes(2),
    running=minutes(8),
    project=st.sampled_from(["api", "web", "other"]),
    person=st.sampled_from(["ann", "ann", "bob"]),
    unattended=st.sampled_from([False, False, True]),
)


def starts(found, kind="minutes"):
    return {at for each in found for span in getattr(each, kind).spans() for at in range(*span)}


def slow_attended(own, everything, gap, attention):
    """For one person's project, or client."""
    own = [each for each in own if not each.unattended]
    worked, found = starts(own), set()
    acts = starts([each for each in everything if own and each.person == own[0].person], "acts")
    for at in range(MIDNIGHT - 60, MIDNIGHT + 91):
        before, after = [each for each in worked if each <= at], [each for each in worked if each >= at]
        in_block = before and after and min(after) - max(before) - 1 <= gap
        if (in_block or at in starts(own, "running")) and any(abs(at - act) <= attention for act in acts):
            found.add(at)
    return found


def slow_measures(shown, everything, gap, attention):
    running = attended = 0
    for own in group(shown, lambda each: each.person).values():
        running += len((starts(own, "running") - starts(own)).intersection(TODAY))
        projects = group(own, lambda each: each.project).values()
        attended += len(
            set()
            .union(*(slow_attended(its, everything, gap, attention) for its in projects))
            .intersection(TODAY)
        )
    return running, attended


@given(
    st.lists(some_work, max_size=5), st.integers(0, 40), st.integers(0, 40), st.sampled_from([None, "api"])
)
def test_running_and_attended_minutes_equal_a_count_minute_by_minute(found, gap, attention, project):
    asked = replace(query(gap=gap, project=project), attention=attention)
    shown = [each for each in found if project in (None, each.project)]
    totals = add_up([day.minutes for day in whole_days(found, asked)])
    assert (totals["running_minutes"], totals["attended_minutes"]) == slow_measures(
        shown, found, gap, attention
    )
    entries = {(day.project, day.person): day.minutes for day in project_days(found, asked)}
    for key, own in by_project(shown).items():
        entry = entries.get(key, {"running_minutes": 0, "attended_minutes": 0})
        assert (entry["running_minutes"], entry["attended_minutes"]) == slow_measures(
            own, found, gap, attention
        )


@settings(max_examples=effort.cases(150))
@given(st.lists(some_work, max_size=5), st.integers(0, 40), st.integers(0, 40))
def test_the_attended_basis_equals_a_count_minute_by_minute(found, gap, attention):
    expected = Counter()
    for person, own in group(found, lambda each: each.person).items():
        by_client = group(own, lambda each: "other" if each.project == "other" else "Acme")
        claims = {client: slow_attended(its, found, gap, attention) for client, its in by_client.items()}
        for at in set().union(*claims.values()).intersection(TODAY):
            claiming = [client for client in claims if at in claims[client]]
            working = [
                each for each in claiming if at in starts(w for w in by_client[each] if not w.unattended)
            ]
            for client in working or claiming:
                expected[person, client] += Fraction(1, len(working or claiming))
    inputs = inputs_of(found, {"Acme": ClientSettings(("api", "web"))})
    bill = work_out(inputs, replace(query(gap=gap), attention=attention), Options(basis="attended"))
    assert {(line.row.person, line.row.client): line.exact for line in bill.lines if line.exact} == expected
