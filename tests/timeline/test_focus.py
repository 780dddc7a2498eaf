"""Focus as a measure and as a basis, against the documented examples and a slow, obvious version."""

import random
from collections import Counter
from fractions import Fraction

import pytest

from minutebook.billing.calculation.bill import work_out
from minutebook.billing.terms import Options
from minutebook.config.settings import ClientSettings
from minutebook.timeline.corrections import CorrectionRow, apply
from minutebook.timeline.days import project_days, whole_days
from tests.support.clock import minute
from tests.support.effort import cases
from tests.support.work import inputs_of, query, saved, work


def agent(project, span, *prompts):
    return work(span, session=project, project=project, acts=prompts)


def focus(done, asked=None):
    found = Counter()
    for day in project_days(done, asked or query()):
        found[day.project] += day.minutes["focus_minutes"]
    return +found


def whole_bill(done, asked=None, overlap="split", **bases):
    clients = {name: ClientSettings(projects=(name,), basis=basis) for name, basis in bases.items()}
    return work_out(inputs_of(done, clients), asked or query(), Options(overlap=overlap))


def bill(done, asked=None, **terms):
    found = Counter()
    for line in whole_bill(done, asked, **terms).lines:
        assert sum(step.minutes for step in line.row.explanation.steps) == pytest.approx(
            line.row.billed_minutes, abs=0.01
        )
        found[line.row.client] += line.exact
    return +found


def corrected(done, *corrections):
    rows = [CorrectionRow(id=number, **fields) for number, fields in enumerate(corrections, 1)]
    return apply(done, rows, gap=30)


def span(start, end):
    return {"start": minute(start), "end": minute(end)}


EVERY_FIVE = [f"10:{each:02}" for each in range(0, 60, 5)] + ["11:00"]
BACKGROUND = [agent("A", "10:00..10:21", "10:00", "10:10", "10:20"), agent("B", "09:00..12:00", "09:00")]
TIE = [agent("A", "10:00..10:10", "10:00"), agent("B", "10:00..10:10", "10:00")]
TYPING = [saved(*EVERY_FIVE, project="A"), agent("B", "09:30..12:00", "09:30")]


@pytest.mark.parametrize(
    ("done", "right"),
    [
        (BACKGROUND, {"A": 21, "B": 16}),
        (
            [agent("A", "10:00..10:40", "10:00", "10:20"), agent("B", "10:10..10:40", "10:10", "10:30")],
            {"A": 20, "B": 20},
        ),
        ([saved("10:00", "10:10", "10:26", "11:00", project="A")], {"A": 28}),
        (TYPING, {"A": 61, "B": 16}),
    ],
)
def test_the_examples(done, right):
    assert focus(done) == right
    assert bill(done, A="focus", B="focus") == right


def test_a_tie_is_each_projects_the_persons_once_and_shared_on_a_bill():
    assert focus(TIE) == {"A": 10, "B": 10}
    assert whole_days(TIE, query())[0].minutes["focus_minutes"] == 10
    assert bill(TIE, A="focus", B="focus") == bill(TIE, A="focus", B="active") == {"A": 5, "B": 5}
    assert bill(TIE, overlap="each", A="focus", B="focus") == {"A": 10, "B": 10}


def test_saves_count_for_focus_alone():
    [day] = whole_days([saved("10:00", "10:10")], query())
    assert +Counter(day.minutes) == {"focus_minutes": 11}


def test_focus_comes_before_another_clients_work_and_after_added_time():
    assert bill(TYPING, A="focus", B="active") == {"A": 61, "B": 150 - 61}
    with_call = corrected(TYPING, {"kind": "add", "project": "C", "person": "me", **span("10:00", "10:30")})
    assert bill(with_call, A="focus", B="focus") == focus(with_call) == {"A": 31, "B": 16, "C": 30}


def test_it_is_decided_before_any_filter():
    done = [
        agent("A", "10:00..10:40", "10:00"),
        work("10:05..10:40", session="b", project="B", agent="codex", acts=["10:05"]),
    ]
    assert focus(done, query(project="A")) == focus(done, query(agent="claude")) == {"A": 5}
    assert bill(done, query(agent="claude"), A="focus", B="focus") == {"A": 5}


def test_an_ignored_stretch_has_no_signs_and_is_not_bridged_again():
    done = corrected(
        [saved("10:00", "10:05", "10:10")], {"kind": "ignore", "project": "api", **span("10:03", "10:08")}
    )
    assert focus(done) == bill(done, api="focus") == {"api": 6}


def test_a_session_takes_along_its_projects_saves_within_its_blocks():
    done = [
        agent("A", "10:00..10:31", "10:00"),
        saved("09:50", "10:02", "10:15", "10:30", "10:40", project="A"),
    ]
    assert focus(done) == {"A": 51}
    assert focus(corrected(done, {"kind": "move", "session_id": "A", "to": "B"})) == {"A": 2, "B": 31}
    assert focus(corrected(done, {"kind": "ignore", "session_id": "A"})) == {"A": 2}


def random_day(dice):
    """Work around midnight, so that the range cuts through it."""
    first = minute("00:00") - 90

    def some(count):
        return [(at, at + 1) for at in (first + dice.randrange(180) for _ in range(dice.randrange(count)))]

    done = []
    for project in "ABC":
        start = first + dice.randrange(150)
        done.append(
            work(
                (start, start + dice.randint(1, 90)), *some(4), session=project, project=project, acts=some(5)
            )
        )
        if times := some(7):
            done.append(saved(*times, project=project))
    return done


def slowly(done, gap=30, attention=15):
    """For each minute, the projects that have it."""

    def minutes(project, kind):
        return {
            at
            for part in done
            if part.project == project
            for span in getattr(part, kind).spans()
            for at in range(*span)
        }

    def is_between(at, marks, idle):
        before, after = [mark for mark in marks if mark <= at], [mark for mark in marks if mark >= at]
        return before and after and min(after) - max(before) - 1 <= idle

    kinds = {project: [minutes(project, kind) for kind in ("minutes", "acts", "saves")] for project in "ABC"}
    winners = {}
    for at in range(minute("00:00") - 120, minute("00:00") + 200):
        nearest = {}
        for project, (worked, acts, saves) in kinds.items():
            is_attended = is_between(at, worked, gap) and any(abs(at - act) <= attention for act in acts)
            if is_attended or is_between(at, acts | saves, attention):
                nearest[project] = min((abs(at - sign), sign) for sign in acts | saves)
        winners[at] = [project for project in nearest if nearest[project] == min(nearest.values())]
    return winners


@pytest.mark.parametrize("seed", range(cases(15)))
def test_a_slow_version_agrees_whatever_the_range_and_the_order(seed):
    dice = random.Random(seed)
    done = random_day(dice)
    winners = slowly(done)
    dice.shuffle(done)
    for asked in (query(), query("2026-12-24"), query("2026-12-24", "2026-12-25")):
        inside = [won for at, won in winners.items() if at in range(*asked.period.span)]
        assert focus(done, asked) == Counter(project for won in inside for project in won)
        shares = sum((Counter(dict.fromkeys(won, Fraction(1, len(won)))) for won in inside if won), Counter())
        assert bill(done, asked, A="focus", B="focus", C="focus") == shares
        assert bill(done, asked, A="focus", B="blocks", C="attended")["A"] == shares["A"]


@pytest.mark.parametrize("seed", range(cases(5)))
def test_editor_time_changes_no_line_on_the_other_bases(seed):
    done = random_day(random.Random(seed))
    bases = {"A": "active", "B": "blocks", "C": "attended"}
    assert whole_bill(done, **bases) == whole_bill([part for part in done if not part.saves], **bases)
