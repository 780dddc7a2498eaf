import random
from decimal import Decimal

import pytest

from minutebook.billing.calculation.bill import work_out
from minutebook.billing.terms import Options
from minutebook.config.settings import ClientSettings
from minutebook.timeline.corrections import CorrectionRow, apply
from minutebook.timeline.tickets import ticket_of, without_key
from tests.support.billing import DAY, close, correct, set_client, sheet, work as posted
from tests.support.clock import minute, stamp
from tests.support.effort import cases
from tests.support.postgresql import on_both_databases
from tests.support.repositories import repository
from tests.support.transcripts import append, qwen, qwen_file
from tests.support.work import inputs_of, query, saved, work


@pytest.mark.parametrize(
    ("branch", "ticket"),
    [
        ("feature/ACME-12-and-BETA-3", "ACME-12"),
        ("fix-acme-7-login", "ACME-7"),
        ("acme-7-see-BETA-3", "BETA-3"),
        ("utf-8-names", "utf-8-names"),
        ("ann/123-login", "#123"),
        ("release/2026-12-28", "release/2026-12-28"),
        ("123/login", "123/login"),
        ("", None),
    ],
)
def test_a_ticket_comes_from_the_branch(branch, ticket):
    assert ticket_of(work(branch=branch), ("ACME",)) == ticket


@pytest.mark.parametrize(
    ("title", "rest"),
    [
        ('ACME-1: "Save" is dead', '"Save" is dead'),
        ("acme-1 .env is not loaded", ".env is not loaded"),
        ("[ACME-1] (draft) Login", "(draft) Login"),
        ("ACME-1 --force", "--force"),
        ("ACME-1 - Login", "Login"),
        ("ACME-1", ""),
        ("ACME-12 Login", "ACME-12 Login"),
        ("ACME-1's tests", "ACME-1's tests"),
    ],
)
def test_a_title_under_its_ticket_loses_only_the_key_and_its_separator(title, rest):
    assert without_key(title, "ACME-1") == rest


def test_a_numbered_title_starts_no_list_in_a_summary(api):
    posted(api, "a", "acme/api", "10:00", "10:10", title="404. Not found")
    assert "- 404\\. Not found" in api.get("/reports/summary").json()["markdown"]


def test_usage_by_ticket_has_a_row_for_each_client_also_as_csv(api, cli):
    for name, tokens in (("acme", 200_000), ("beta", 100_000)):
        set_client(api, name.title())
        posted(api, name, f"{name}/api", "10:00", "10:10", branch="12-login")
        usage = {"id": name, "model": "claude-sonnet-4-5", "input_tokens": tokens}
        api.post(f"/sessions/{name}/activity", json={"events": [{"ts": stamp("10:01"), "usage": usage}]})
    words = "usage", "--by", "ticket", "--format", "csv"
    assert cli(*words).stdout.splitlines() == [
        "ticket,client,requests,input_tokens,cache_read_tokens,cache_write_tokens,output_tokens,cost_usd,"
        "unpriced_requests,underpriced_requests,focus_minutes,agent_minutes",
        "#12,Acme,1,200000,0,0,0,0.60,0,0,10,10",
        "#12,Beta,1,100000,0,0,0,0.30,0,0,10,10",
    ]
    assert cli(*words, "--server", "--url", api.url).stdout == cli(*words).stdout


def test_usage_keeps_the_tickets_of_two_projects_without_a_client_apart(api):
    for name in ("api", "web"):
        posted(api, name, f"me/{name}", "10:00", "10:10", branch="12-login")
        usage = {"id": name, "model": "claude-sonnet-4-5", "input_tokens": 1}
        api.post(f"/sessions/{name}/activity", json={"events": [{"ts": stamp("10:01"), "usage": usage}]})
    rows = api.get("/reports/usage", params={"by": "ticket"}).json()["rows"]
    assert [(row["key"], row["client"]) for row in rows] == [("#12", "me/api"), ("#12", "me/web")]


def lines(done, basis, **terms):
    clients = {name: ClientSettings((name,), basis, **terms) for name in ("api", "web")}
    return work_out(inputs_of(done, clients), query(), Options(with_tickets=True)).lines


@pytest.mark.parametrize(
    ("basis", "right"),
    [
        ("active", {"A1-1": 7.5, "A1-2": 12.5}),
        # The pause from 10:15 goes to the second, and the one from 10:32 to the first.
        ("blocks", {"A1-1": 7.5 + 8, "A1-2": 12.5 + 15}),
        # Until 10:02 the first prompt is nearer. The second's reaches to 10:20.
        ("focus", {"A1-1": 3, "A1-2": 18}),
    ],
)
def test_a_minute_is_split_a_pause_goes_back_and_focus_goes_to_its_sign(basis, right):
    first = work("10:00..10:08", "10:30..10:32", branch="A1-1", acts=["10:00"])
    second = work("10:03..10:15", "10:40..10:43", session="b", branch="A1-2", acts=["10:05"])
    [line] = lines([first, second], basis)
    assert {time.ticket: time.minutes for time in line.row.tickets} == right


@pytest.mark.parametrize("basis", ["active", "blocks", "attended", "focus"])
def test_tickets_add_up_to_their_row(basis):
    dice = random.Random(basis)

    def spans(count, longest):
        starts = [minute("00:00") - 60 + dice.randrange(300) for _ in range(dice.randint(1, count))]
        return [(start, start + dice.randint(1, longest)) for start in starts]

    def place():
        return {
            "project": dice.choice(["api", "web"]),
            "branch": dice.choice(["", "main", "AB-1", "AB-2", "7-x"]),
        }

    for _ in range(cases(15)):
        done = [
            work(*spans(4, 30), session=str(n), acts=spans(4, 1), running=spans(1, 9), **place())
            for n in range(5)
        ]
        done.append(saved(*spans(9, 1), **place()))
        (start, end), (moved, until) = (spans(1, 40)[0] for _ in range(2))
        added = CorrectionRow(id=1, kind="add", project="api", person="me", start=start, end=end, note="AB-9")
        move = CorrectionRow(id=2, kind="move", session_id="0", to="web", start=moved, end=until)
        found = apply(done, [added, move], 30)
        for line in lines(found, basis, round_to=6, rate=Decimal("95.55"), currency="EUR"):
            for times in (line.row.tickets, line.shown_tickets):
                assert sum(time.minutes for time in times) == pytest.approx(line.row.minutes)
                assert sum(time.billed_minutes for time in times) == line.row.billed_minutes
                assert sum(Decimal(time.amount) for time in times) == Decimal(line.row.amount)


@on_both_databases
def test_the_clients_copy_names_only_its_own_real_keys(api, cli):
    set_client(api, "Acme", ticket_keys=["acme"])
    set_client(api, "Beta", ticket_keys=["BT"])
    posted(api, "d", "acme/api", "13:00", "13:02", branch="BT-4-port", title="Port BT-4")
    posted(api, "a", "acme/api", "09:00", "09:30", branch="acme-1-login", title="ACME-1: Fix the login")
    posted(api, "b", "acme/api", "10:00", "10:10", branch="feature/tidy-up", title="Tidy it up")
    posted(api, "c", "beta/web", "11:00", "11:05", branch="BETA-9")
    correct(api, "move", session_id="c", to="Acme")
    correct(api, "add", project="Acme", start="12:00", end="12:15", note="Call on ACME-1")
    usage = {"id": "r", "model": "claude-sonnet-4-5", "input_tokens": 100_000}
    api.post("/sessions/a/activity", json={"events": [{"ts": stamp("09:01"), "usage": usage}]})

    assert cli("timesheet", "--by", "ticket", "--format", "csv").stdout.splitlines()[1:] == [
        "Acme,ACME-1,45,45,90.00,EUR,0.30,",
        "Acme,feature/tidy-up,10,10,20.00,EUR,,",
        "Acme,BETA-9,5,5,10.00,EUR,,",
        "Acme,BT-4,2,2,4.00,EUR,,",
    ]
    assert "ACME-1" in cli("timesheet", "--by", "ticket").stdout
    assert cli("usage", "--by", "ticket", "--json").json["rows"][0]["key"] == "ACME-1"
    [row] = close(api, "Acme")["rows"]
    assert row["description"] == "ACME-1: Fix the login; Tidy it up; Call on ACME-1"
    copy = api.get("/statements/1?format=html").text
    assert (
        "<td>ACME-1</td>" in copy,
        "<td>Other</td>" in copy,
        "BETA" in copy or "BT-4" in copy,
        "tidy-up" in copy,
    ) == (
        True,
        True,
        False,
        False,
    )
    set_client(api, "Acme", ticket_keys=None)
    assert sheet(api)["rows"][0]["tickets"] == row["tickets"]


def test_an_agent_that_records_no_branch_gets_the_one_that_was_checked_out(cli, home):
    folder = repository(home / "api", "git@example.com:acme/api.git")
    moved = f"0 1 A <a@example.com> {minute('10:30') * 60} +0000\tcheckout: moving from AB-1 to AB-2\n"
    append(folder / ".git/logs/HEAD", moved.encode())
    (folder / ".git/HEAD").write_text("ref: refs/heads/AB-2\n")
    append(
        qwen_file(),
        *(qwen("user", time, cwd=str(folder), gitBranch=None) for time in ("10:00", "11:00", "11:01")),
    )
    [row] = cli("timesheet", "--json").json["rows"]
    assert [(time["ticket"], time["minutes"]) for time in row["tickets"]] == [("AB-2", 2), ("AB-1", 1)]


def test_a_summary_is_markdown_by_day_or_week_project_and_ticket(api, cli):
    posted(api, "a", "acme/api", "09:00", "09:30", branch="ACME-1-login", title="Fix <b>the</b> *login*")
    posted(
        api,
        "b",
        "acme/api",
        "10:00",
        "10:10",
        branch="ACME-1-login",
        title="[ACME-1] fix <b>the</b> *login*.",
    )
    posted(api, "c", "acme/api", "11:00", "11:05", branch="main", title="# Release")
    posted(api, "d", "me/hobby", "14:00", "14:05", title="Private")
    correct(api, "ignore", project="me/hobby")
    correct(
        api, "add", project="/home/me/site", start="2026-12-22T12:00Z", end="2026-12-22T12:45Z", note="Call"
    )
    assert cli("summary").stdout.splitlines() == [
        "### Tue 22 Dec 2026",
        "",
        "- **site** (45m)",
        "  - Call",
        "",
        "### Fri 25 Dec 2026",
        "",
        "- **acme/api** (1h 15m)",
        r"  - ACME-1: Fix \<b>the\</b> \*login\* (1h 10m)",
        r"  - \# Release (5m)",
        "",
        "Total: 2h 00m",
    ]
    [week] = cli("summary", "--by", "week", "--server", "--url", api.url, "--json").json["parts"]
    assert (week["from"], week["to"], len(week["projects"])) == ("2026-12-21", DAY, 2)
