"""Finding a session, and its own page's data."""

import shlex
import subprocess
from datetime import date

import pytest

from minutebook.client import Client
from tests.support.clock import stamp
from tests.support.needs import not_on_windows
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.posting import worked
from tests.support.repositories import repository
from tests.support.transcripts import append, claude_file, tool_call, tool_result, user

pytestmark = on_both_databases


def found(api, **query):
    page = api.get("/workspaces/-/sessions", params=query).raise_for_status().json()
    return [row["sessionId"] for row in page["sessions"]]


def test_every_word_must_be_in_the_title_project_branch_or_id(api):
    worked(api, "AbC-1", "10:00", title="Fix the login", project="acme/api", branch="feat/oauth")
    worked(api, "other", "11:00", title="Fix the build", project="globex/web")
    for words in ("login", "ACME", "OAuth", "abc-1", "  fix  acme oauth ", "ogi"):
        assert found(api, q=words) == ["AbC-1"], words
    assert found(api, q="fix") == found(api, q=" ") == ["other", "AbC-1"]
    assert found(api, q="login globex") == found(api, q="loginacme") == []


def test_letter_case_and_the_encoding_of_accents_are_ignored_and_signs_are_text(api):
    titles = [
        "ÜBER Straße",
        "Отчёт",
        "ΟΔΟΣ",
        "İstanbul",
        "cafe\u0301",
        "100% a_b",
        "x\\y",
        'it\'s "*"',
        "a/%",
    ]
    words = ["über STRASSE", "ОТЧЁТ", "οδοσ", "istanbul", "CAFÉ", "0% _", "\\", "' \"*", "/%"]
    for number, title in enumerate(titles):
        worked(api, f"s{number}", "10:00", title=title, project="p")
    assert [found(api, q=each) for each in words] == [[f"s{number}"] for number in range(len(titles))]
    assert found(api, q="1_0") == found(api, q="1%0") == found(api, q="\0") == []


def test_a_search_pages_by_a_cursor_that_no_other_search_takes(api):
    for number in range(25):
        worked(api, f"s{number}", f"10:{number:02}", title="odd" if number % 2 else "even")
    with Client(api.url) as client:
        assert [row.session_id for row in client.sessions(q="ODD", size=5)] == [
            f"s{number}" for number in range(23, 0, -2)
        ]
    cursor = api.get("/workspaces/-/sessions?q=odd&size=5").json()["nextCursor"]
    assert api.get(f"/workspaces/-/sessions?q=even&cursor={cursor}").json()["code"] == "invalid_cursor"


def test_a_search_follows_a_rename_and_finds_a_session_that_is_only_live(api):
    worked(api, "s", "10:00", title="Before")
    api.patch("/sessions/s", json={"title": "After"})
    api.post("/session", json={"cwd": "/work/fresh", "sessionId": "live"})
    assert [found(api, q=each) for each in ("before", "after", "FRESH")] == [[], ["s"], ["live"]]


def test_the_project_filter_is_exact(api):
    for name in ("acme/api", "acme/api-docs", "Acme/API"):
        worked(api, name.replace("/", "."), "10:00", project=name)
    assert found(api, project="acme/api") == ["acme.api"]
    assert api.get("/dashboard/projects").json() == {"projects": ["Acme/API", "acme/api", "acme/api-docs"]}


@pytest.mark.parametrize("is_live", [False, True])
def test_dates_find_the_sessions_that_worked_on_them_and_not_one_that_was_only_open(api, is_live):
    worked(api, "long", "2026-12-01T10:00Z", "2026-12-10T23:30Z", "2026-12-20T10:00Z")
    worked(api, "expired", "2026-01-05T10:00Z")
    if is_live:
        api.post("/session", json={"cwd": "/work/api", "sessionId": "long"})

    def on(day, **more):
        return found(api, **{"from": day, "to": day}, **more)

    assert [on(f"2026-12-{day:02}") for day in (1, 5, 10, 11, 20, 21)] == [
        ["long"],
        [],
        ["long"],
        [],
        ["long"],
        [],
    ]
    assert on("2026-12-11", tz="Europe/Berlin") == ["long"]
    assert found(api, to="2026-06-01") == ["expired"]
    assert found(api, **{"from": "2026-06-01"}) == ["long"]


@pytest.mark.parametrize(
    ("query", "named"),
    [("q=" + "x" * 257, "256"), ("from=2026-12-02&to=2026-12-01", "after"), ("from=soon", "`from`")],
)
def test_a_bad_search_is_refused_with_its_cause(api, query, named):
    answer = api.get(f"/workspaces/-/sessions?{query}")
    assert (answer.status_code, named in answer.json()["error"]) == (400, True)


def three_branches():
    append(claude_file(), user("2026-12-23T10:00Z", gitBranch="first"))
    append(claude_file(), user("2026-12-24T23:30Z", gitBranch="second"))
    append(claude_file(), user("10:00"), tool_call("10:00"), tool_result("10:04"))


def test_the_commands_find_a_session_by_an_earlier_branch_and_show_it(cli):
    three_branches()
    cli("sync")
    for flags in ("--search FIRST", "--project /work/api", "--from 2026-12-24 --to 2026-12-24"):
        assert len(cli("sessions", *flags.split(), "--json").json["sessions"]) == 1
    assert "--archived searches the archive" in cli("sessions", "--search", "third").stdout
    assert "is after" in cli("sessions", "--from", "2026-12-24", "--to", "2026-12-23", exits=2).stderr
    shown = cli("session", "s1").stdout
    assert "Resume    cd /work/api && claude --resume s1" in shown
    assert "Fri 2026-12-25      2m  /work/api  main" in shown
    assert "'nobody'" in cli("session", "nobody", exits=1).stderr


def test_a_search_follows_a_project_that_gets_its_name_later(cli, home):
    append(claude_file(), user("10:00", cwd=str(home / "code")))
    cli("sync")
    repository(home / "code", "https://example.com/acme/shop.git")
    append(claude_file("s2"), user("11:00", cwd=str(home / "code")))
    cli("sync")
    assert len(cli("sessions", "--search", "acme/shop", "--json").json["sessions"]) == 2


def test_details_have_the_branches_and_the_minutes_by_local_day(cli, api):
    three_branches()
    cli("sync")
    with Client(api.url) as client:
        details = client.session_details("s1", tz="Europe/Berlin")
    assert details.branches == ["first", "second", "main"]
    assert [
        (each.date, each.active_minutes, each.running_minutes, each.branches) for each in details.days
    ] == [
        (date(2026, 12, 25), 3, 3, ["main", "second"]),
        (date(2026, 12, 23), 1, 0, ["first"]),
    ]
    assert cli("session", "s1", "--json").json == api.get("/session/s1/details").json()
    api.post("/session", json={"cwd": "/work/api", "sessionId": "live"})
    assert api.get("/session/live/details").json()["days"] == []
    assert api.get("/session/nobody/details").status_code == 404


def resume_command(api, session_id, cwd, agent):
    api.post("/sessions", json={"id": session_id, "cwd": cwd, "agent": agent, "created_at": stamp("10:00")})
    return api.get(f"/session/{session_id}/details").json()["session"].get("resumeCommand")


@on_sqlite
def test_each_agents_resume_command(api):
    commands = [resume_command(api, f"{agent}-id", "/w", agent) for agent in ("claude", "gemini", "qwen")]
    assert commands == [f"cd /w && {agent} --resume {agent}-id" for agent in ("claude", "gemini", "qwen")]
    assert resume_command(api, "c", "/w", "codex") == "cd /w && codex resume c"
    without = [("a", "/w", "my-agent"), ("abcd1234", "/w", "gemini"), ("--yolo", "/w", "qwen")]
    without += [("b", "slug", "gemini"), ("d", "/w\x03x", "claude")]
    assert [resume_command(api, *each) for each in without] == [None] * 5


@on_sqlite
@not_on_windows
def test_a_shell_takes_the_folder_as_text(api, tmp_path):
    folder = tmp_path / "it's $HOME `pwd`; é *"
    folder.mkdir()
    command = resume_command(api, "s", str(folder), "claude")
    script = f'claude() {{ pwd; echo "$@"; }}; eval {shlex.quote(command)}'
    assert subprocess.check_output(["sh", "-c", script], text=True) == f"{folder}\n--resume s\n"
