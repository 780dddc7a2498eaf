"""What a client may read of a day's work."""

import pytest

from tests.support.billing import DAY, close, correct, set_client, sheet, work
from tests.support.clock import stamp
from tests.support.repositories import repository
from tests.support.transcripts import append, claude_file, user


def description(api):
    [row] = sheet(api, client="Acme")["rows"]
    return row["description"]


@pytest.mark.parametrize(
    ("title", "shown"),
    [
        ("Fix /Users/Nina Smith/clients/Beta Corp/app.py", "Development"),
        ("Fix /Users/nina/clients/beta/app.py, then test", "Fix app.py, then test"),
        ("Port ~/clients/beta.com redesign/app.py", "Development"),
        ("修复/home/nina/beta/x.py", "修复x.py"),
        ("输入/输出/错误", "输入/输出/错误"),
        ("Open sqlite:////home/nina/beta/x.db", "Open sqlite:x.db"),
        (r"Port C:\Users\Nina\Beta\x.cs today", "Port x.cs today"),
        (r"Read \\office\share\Beta\x.cs", "Read x.cs"),
        ("Open file:///home/nina/clients/beta/x.html", "Open x.html"),
        ("Error in path:/home/nina/beta/x", "Error in path:x"),
        ("Copy ../beta/secret/x to $HOME/clients/beta/y", "Copy x to y"),
        ("Move ~/beta/a.py to /srv/beta/b.py", "Move a.py to b.py"),
        ("Run /review", "Run /review"),
        ("Tidy src/app/main.py and/or CI / CD", "Tidy src/app/main.py and/or CI / CD"),
        ("See https://example.com/a/b", "See https://example.com/a/b"),
    ],
)
def test_the_folders_are_taken_off_a_path(api, title, shown):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "10:01", title=title)
    assert description(api) == shown


@pytest.fixture
def api_with_a_session_that_began_elsewhere(api, cli):
    set_client(api, "Acme", projects=["/acme/*"])
    append(claude_file("s"), user("10:00", cwd="/beta/app"), user("10:30", cwd="/acme/old"))
    cli("sync")
    api.patch("/sessions/s", json={"title": "Layoffs"}).raise_for_status()
    return api


@pytest.mark.parametrize("is_a_client", [True, False])
@pytest.mark.parametrize(
    ("correction", "shown"),
    [
        (None, False),
        ({"kind": "move", "project": "/acme/old", "to": "/acme/new"}, False),
        ({"kind": "ignore", "project": "/beta/app"}, False),
        ({"kind": "move", "project": "/beta/app", "to": "Acme"}, True),
        ({"kind": "move", "session_id": "s", "to": "Acme"}, True),
    ],
)
def test_a_title_goes_only_to_the_client_that_has_the_sessions_beginning(
    api_with_a_session_that_began_elsewhere, is_a_client, correction, shown
):
    api = api_with_a_session_that_began_elsewhere
    if is_a_client:
        set_client(api, "Beta", projects=["/beta/*"])
    if correction:
        correct(api, **correction)
    assert ("Layoffs" in description(api)) is (shown and not is_a_client)


def test_a_note_of_added_time_keeps_its_words(api):
    set_client(api, "Acme")
    made = correct(
        api, "add", project="Acme", start="10:00", end="11:00", note="On /srv/api/log, split 50/50"
    )
    assert (description(api), made["notices"]) == ("On log, split 50/50", [])


def test_a_days_note_is_warned_of_if_it_has_a_path_or_no_row(api):
    set_client(api, "Acme")
    assert correct(api, "note", client="Acme", date=DAY, note="Fixed /home/nina/x.py")["notices"] == [
        "The note has a path, which the client will read.",
        f"'Acme' has no time on {DAY} yet.",
    ]


def test_work_without_a_title_is_named_beside_a_meeting(api):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "13:00")
    correct(api, "add", project="Acme", start="14:00", end="15:00", note="Planning")
    assert description(api) == "Development; Planning"


def test_a_session_begins_with_its_first_work(api):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00", title="Layoffs", created_at=stamp("09:58"))
    correct(api, "ignore", session_id="a", start="10:00", end="10:30")
    assert description(api) == "Development"


def test_a_correction_by_root_reaches_a_beginning_in_a_subfolder(api, cli, home):
    repository(home / "acme", "git@example.com:acme/api.git")
    (home / "acme/src").mkdir()
    set_client(api, "Acme")
    append(claude_file("s"), *(user(at, cwd=str(home / "acme/src")) for at in ("10:00", "10:30")))
    cli("sync")
    api.patch("/sessions/s", json={"title": "Layoffs"})
    assert description(api) == "Layoffs"
    correct(api, "ignore", project=str(home / "acme"), start="10:00", end="10:10")
    assert description(api) == "Development"


def test_a_session_that_was_moved_from_another_client_brings_neither_title_nor_branch(api):
    set_client(api, "Acme")
    set_client(api, "Beta")
    work(api, "a", "beta/app", "10:00", "11:00", title="Beta's layoffs", branch="BETA-7-layoffs")
    correct(api, "move", session_id="a", to="Acme")
    close(api, "Acme")
    assert description(api) == "Development"
    assert "beta" not in api.get("/statements/1?format=html").text.lower()


def test_a_long_day_is_cut_between_titles(api):
    set_client(api, "Acme")
    titles = {
        number: f"Migrate part {number} of the orders, with their lines, to the new schema"
        for number in range(10, 18)
    }
    for number, title in titles.items():
        work(api, f"s{number}", "acme/api", f"{number}:00", f"{number}:{40 - number}", title=title)
    assert description(api).split("; ") == [titles[10], titles[11], titles[12], "and 5 more"]


def test_a_note_follows_the_titles_and_no_branch_is_named(api):
    set_client(api, "Acme")
    work(api, "a", "acme/api", "10:00", "11:00", title="Fix the login", branch="spring")
    correct(api, "add", project="Acme", start="14:00", end="15:00", note="Call")
    assert description(api) == "Fix the login; Call"
