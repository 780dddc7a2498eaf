"""A day and a ticket have the same time wherever they are shown."""

import random
from collections import Counter

import pytest
from markdown_it import MarkdownIt

from minutebook.common.clock import format_minute
from minutebook.reports.outline import _escaped
from tests.support import effort
from tests.support.billing import correct, set_client
from tests.support.clock import minute
from tests.support.posting import worked

DAYS = {"from": "2026-12-23", "to": "2026-12-25"}


def get(api, route, **query):
    return api.get(f"/reports/{route}", params=DAYS | query).raise_for_status().json()


def usage(api, by, **query):
    rows = get(api, "usage", by=by, **query)["rows"]
    return {row["key"]: (row["focus_minutes"], row["agent_minutes"]) for row in rows}


def prompts(api, session_id, project, branch, *times):
    worked(api, session_id, *times, cwd=f"/work/{project}", project=project, branch=branch)


def fill_at_random(api, chance):
    """Parallel sessions around a midnight, with no two prompts in the same minute."""
    first = minute("2026-12-23T22:00Z")
    moments = chance.sample(range(first, first + 240), 40)
    for number in range(8):
        project = chance.choice(["acme/api", "acme/web", "beta/app", "jo/synth"])
        branch = chance.choice(["main", "ACME-1-login", "ACME-2", "BETA-7"])
        own = sorted(moments[number::8])[: chance.randint(1, 5)]
        prompts(api, f"s{number}", project, branch, *map(format_minute, own))
        runs = [at + step for at in own for step in range(1, chance.randint(1, 25))]
        events = [{"ts": format_minute(at), "by": "machine"} for at in runs]
        api.post(f"/sessions/s{number}/activity", json={"events": events})
    start = chance.choice(moments)
    times = {"start": format_minute(start), "end": format_minute(start + 20)}
    correct(api, "add", project="acme/api", note="ACME-2 call", **times)


@pytest.mark.parametrize("seed", range(12))
def test_every_report_gives_a_day_and_a_ticket_the_same_time(api, seed):
    for name in ["Acme", "Beta"][: seed % 3]:
        set_client(api, name, basis="focus")
    fill_at_random(api, random.Random(seed))
    rows, summary = get(api, "timesheet")["rows"], get(api, "summary")

    def by_day(days):
        return {day["work_date"]: (day["focus_minutes"], day["agent_minutes"]) for day in days}

    reported = by_day(day["totals"] for day in get(api, "work")["days"])
    assert reported == by_day(get(api, "timeline")["days"]) == usage(api, "day")

    billed, summed = Counter(), Counter()
    for row in rows:
        billed[row["date"]] += row["minutes"]
        for time in row["tickets"]:
            billed[(time["ticket"] or "").replace("main", "")] += time["minutes"]
    for part in summary["parts"]:
        for project in part["projects"]:
            summed[part["from"]] += project["focus_minutes"]
            for time in project["tickets"]:
                summed[time["ticket"] or ""] += time["focus_minutes"]
    used = Counter({day: you for day, (you, _) in reported.items()})
    for row in get(api, "usage", by="ticket")["rows"]:
        used[row["key"]] += row["focus_minutes"]
    assert +billed == +summed == +used
    assert summary["focus_minutes"] == sum(row["minutes"] for row in rows)


def test_a_pause_between_two_of_a_clients_projects_is_your_time_as_on_the_bill(api):
    prompts(api, "a", "acme/api", "main", "10:00")
    prompts(api, "b", "acme/web", "main", "10:11")
    assert usage(api, "project") == {"acme/api": (1, 1), "acme/web": (1, 1)}
    set_client(api, "Acme", basis="focus")
    assert usage(api, "project") == {"acme/api": (6, 1), "acme/web": (6, 1)}
    assert get(api, "totals")["totals"]["focus_minutes"] == get(api, "timesheet")["totals"]["minutes"] == 12


def test_each_screen_says_so_where_a_tie_makes_figures_differ(api, cli):
    prompts(api, "a", "acme/api", "main", "10:00", "10:09")
    prompts(api, "b", "beta/app", "main", "10:00", "10:09")
    assert "counts for each, and once in the total" in cli("report").stdout
    assert "counts for each, and once in the total" in cli("usage").stdout
    assert "Total: 10m (10m less than the projects" in cli("summary").stdout
    assert "is split here" in cli("timesheet").stdout


def test_a_ticket_has_one_sum_over_its_repositories_also_without_an_agent(api, cli):
    prompts(api, "a", "acme/api", "ACME-1-login", "2026-11-30T10:00Z", "2026-11-30T10:10Z")
    prompts(api, "b", "acme/web", "feature/ACME-1", "12:00", "12:04")
    correct(api, "add", project="acme/api", note="ACME-2 call", start="14:00", end="15:00")
    since = {"from": "2026-11-01"}
    assert usage(api, "ticket", **since) == {"ACME-1": (16, 4), "ACME-2": (60, 0)}
    assert usage(api, "month", **since) == {"2026-11": (11, 2), "2026-12": (65, 2)}
    assert usage(api, "week", ticket="acme-1", **since) == {"2026-11-30": (11, 2), "2026-12-21": (5, 2)}
    assert cli("usage", "--by", "ticket", "--ticket", "ACME-2").stdout.splitlines()[:2] == [
        "Ticket     You  Agents  Tokens   Cost",
        "ACME-2  1h 00m      0m       0  $0.00",
    ]


def test_a_worklog_has_the_days_by_ticket_and_no_branch(api, cli):
    set_client(api, "Acme", basis="focus")
    worked(api, "a", "10:00", "10:14", project="acme/api", branch="ACME-1", title="Fix the login")
    worked(api, "b", "12:00", "12:05", project="acme/api", branch="secret-idea", title="Tidy up")
    assert cli("timesheet", "--format", "worklog").stdout.splitlines() == [
        "date,person,client,ticket,minutes,hours,description",
        "2026-12-25,me,Acme,ACME-1,15,0.25,Fix the login",
        "2026-12-25,me,Acme,,6,0.1,Tidy up",
    ]


def test_the_terminals_timesheet_is_the_pages_and_fits_80_columns(api, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    set_client(api, "Acme", basis="focus")
    title = "Find out why the nightly reconciliation job counts every refund twice"
    worked(api, "a", "10:00", "10:14", project="acme/api", title=title)
    assert cli("timesheet").stdout.splitlines() == [
        "Date              Billed     Amount  Description",
        "Acme",
        "  Fri 2026-12-25     15m  30.00 EUR  Find out why the nightly reconciliation job",
        "                                     counts every refund twice",
        "Total                15m  30.00 EUR",
    ]
    flags = [
        line.split()[0] for line in cli("timesheet", "--help").stdout.splitlines() if line.startswith("  --")
    ]
    assert flags[:2] == ["--month", "--week"]


def test_a_hobby_project_gets_one_message(api):
    set_client(api, "Acme", basis="focus")
    times = [f"10:{each:02}" for each in range(0, 60, 5)]
    prompts(api, "a", "acme/api", "main", *times)
    prompts(api, "b", "jo/synth", "main", *times)
    sheet = get(api, "timesheet")
    assert ([check["code"] for check in sheet["checks"]], sheet["notices"]) == (["unassigned"], [])


def test_a_summarys_lines_add_up_and_like_folders_differ(api):
    worked(api, "a", "10:00", "10:10", cwd="/work/web_shop/app", branch="ACME-1", title="<b>Pay")
    worked(api, "b", "11:00", "11:04", cwd="/work/web_shop/app", branch="main")
    worked(api, "c", "12:00", cwd="/hobby/app", title="Tune")
    summary = get(api, "summary")
    assert summary["markdown"].splitlines()[2:] == [
        "- **web_shop/app** (16m)",
        "  - ACME-1: \\<b>Pay (11m)",
        "  - Other work (5m)",
        "- **hobby/app** (1m)",
        "  - Tune",
        "",
        "Total: 17m",
    ]
    assert "<li>ACME-1: &lt;b&gt;Pay (11m)</li>" in summary["html"]


def test_markdown_reads_an_escaped_title_as_it_was_typed():
    chance, markdown = random.Random(1), MarkdownIt().enable("strikethrough")
    pieces = [*"ab1 _*[]()<>#+-~`\\&;:.!", "amp"]
    for _ in range(3000 if effort.is_full else 500):
        title = " ".join("".join(chance.choices(pieces, k=chance.randint(1, 7))).split())
        tokens = markdown.parse(f"- x\n  - {_escaped(title)}")
        inline = [token for token in tokens if token.type == "inline"][1:]
        assert "".join(part.content for token in inline for part in token.children) == title
        assert {part.type for token in inline for part in token.children} <= {"text"}, title
    for title in ("web_shop", "[WIP] a * b", "#12 costs 5$", "a < b | c", "1.5 -> 2", "C:\\dev"):
        assert _escaped(title) == title


def test_a_corrections_totals_cover_only_its_own_days(api):
    for day in (22, 23, 24):
        prompts(api, f"s{day}", "jo/synth", "main", f"2026-12-{day}T10:00Z")
    [effect] = correct(api, "ignore", project="jo/synth", date="2026-12-23", tz="UTC")["effects"]
    assert (effect["first_date"], effect["last_date"]) == ("2026-12-23", "2026-12-23")
    assert (effect["before"]["billed_minutes"], effect["after"]["billed_minutes"]) == (1, 0)


def test_added_time_goes_to_the_project_in_any_letter_case_and_speaks_of_you(api, cli):
    prompts(api, "a", "acme/api", "main", "10:00")
    added = cli("correct", "add", "--project", "Acme/api", "--start", "12:00", "--end", "13:54")
    assert added.stdout.splitlines()[-1].split("  ")[0] == "You, on acme/api"
    assert usage(api, "project") == {"acme/api": (115, 1)}


def test_a_calendars_event_says_how_much_of_it_was_yours(api):
    prompts(api, "a", "acme/api", "main", "01:00")
    night = [{"ts": format_minute(minute("01:00") + each)} for each in range(120)]
    api.post("/sessions/a/activity", json={"events": night})
    assert "DESCRIPTION:You 16m\\, agents 2h 00m" in api.get("/calendar.ics").text


def test_the_start_of_an_id_finds_its_session(api, cli):
    for session_id in ("23f4db21-aaaa", "23f4ffff-bbbb"):
        worked(api, session_id, "10:00")
    assert cli("session", "23f4db21", "--json").json["session"]["sessionId"] == "23f4db21-aaaa"
    assert cli("correct", "ignore", "--session", "23f4f", "--json").json["session_id"] == "23f4ffff-bbbb"
    assert "2 sessions' ids begin so" in cli("session", "23f4", exits=1).stderr
