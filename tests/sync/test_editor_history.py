import shutil
from collections import Counter

import pytest

from minutebook.common.clock import parse_instant
from minutebook.sync.projects import Checkouts
from tests.support.clock import stamp
from tests.support.editors import history, save
from tests.support.needs import only_on_linux
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked
from tests.support.repositories import repository
from tests.support.server import eventually
from tests.support.transcripts import RECORDINGS, append, claude_file, user

ACME = "git@example.com:acme/api.git"


@pytest.fixture
def repo(home):
    return repository(home / "work/api", ACME)


def in_editor(cli):
    return {each["name"]: each["editor_minutes"] for each in cli("projects", "--json").json["projects"]}


def test_it_is_on_unless_it_is_turned_off_and_covers_the_past(cli, repo, serve, monkeypatch):
    save(repo / "a.py", "10:00", "10:10")
    save(repo / "b.py", "10:26", "11:00", editor="Cursor")
    monkeypatch.setenv("MINUTEBOOK_EDITORS", "false")
    assert "No work" in cli("report").stdout
    assert f"The saves in {history()} aren't read" in cli("doctor", "--url", serve().url).stdout

    monkeypatch.delenv("MINUTEBOOK_EDITORS")
    shown = cli("report").stdout
    assert "acme/api  You 28m, agents 0m" in shown
    assert "10:00–10:27  in the editor" in shown
    assert cli("report", "--json").json["entries"] == []
    assert cli("sessions", "--json").json["sessions"] == []


@on_both_databases
def test_only_what_has_changed_is_read_and_what_was_read_stays(cli, repo, monkeypatch):
    monkeypatch.setattr("minutebook.sync.editor_history.time_ns", lambda: 0)
    first = save(repo / "a.py", "10:00", "10:10")
    assert [cli("sync", "--json").json["saves"] for _ in range(2)] == [2, 0]
    first.unlink()
    save(repo / "b.py", "10:20")
    assert in_editor(cli) == {"acme/api": 21}


@pytest.mark.parametrize("label_first", [True, False])
def test_a_save_within_a_minute_of_another_label_is_not_the_persons(cli, repo, sqlite_path, label_first):
    steps = [
        lambda: save(repo / "agents.py", "10:30:20", source="Chat Edit: a secret prompt"),
        lambda: save(repo / "secret_name.py", "10:00", "10:29:20", "10:30:59", "10:31:21"),
    ]
    for step in steps if label_first else reversed(steps):
        step()
        cli("sync")
    save(repo / "c.py", "12:00", source="undoRedo.source")
    assert in_editor(cli) == {"acme/api": 3}
    assert [
        path for path in sqlite_path.parent.rglob("*") if path.is_file() and b"secret" in path.read_bytes()
    ] == []


def test_a_save_beside_an_agent_that_edits_through_the_editor_is_not_the_persons(cli, api, repo, monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_MACHINE", "laptop")
    save(repo / "a.py", "10:01", "11:01", "12:02")
    worked(api, "a", "10:00", "12:00", agent="cline", project="acme/api", machine="laptop")
    worked(api, "b", "11:00", agent="claude", project="acme/api", machine="laptop")
    assert in_editor(cli) == {"acme/api": 2}


def test_cline_in_a_terminal_takes_no_save_away(cli, repo, home):
    save(repo / "a.py", "10:00", "11:00")
    for time, source in (("10:00", "cli"), ("11:00", "vscode")):
        folder = home / ".cline/data/sessions" / source
        append(folder / f"{source}.json", {"cwd": str(repo), "source": source})
        message = {"role": "assistant", "ts": parse_instant(stamp(time))}
        append(folder / f"{source}.messages.json", {"messages": [message]})
    assert in_editor(cli) == {"acme/api": 1}


def test_a_damaged_save_costs_only_itself_and_a_history_in_another_layout_is_a_check(cli, repo):
    first = save(repo / "a.py", "10:00", "10:10")
    first.write_text(first.read_text().replace('"entries": [', '"entries": [{"id": "x"}, '))
    assert "A damaged save is left out" in cli("sync").stderr
    assert in_editor(cli) == {"acme/api": 11}
    for file in (first, save(repo / "b.py", "12:00")):
        file.write_text('{"version": 2}')
    said = cli("sync", "--full", exits=None).stderr
    assert "If they are damaged, delete their folders" in said
    assert [check["code"] for check in cli("timesheet", "--json").json["checks"]] == ["unread_files"]


def test_a_save_counts_in_a_repository_or_where_a_session_began_however_late(cli, repo, home):
    (home / "notes/deep").mkdir(parents=True)
    save(home / "notes/deep/a.md", "10:00", "10:05")
    save(home / "diary.md", "11:00")
    assert in_editor(cli) == {}
    append(claude_file("s1"), user("15:00", cwd=str(home / "notes")))
    append(claude_file("s2"), user("16:00", cwd=str(home), sessionId="s2"))
    assert +Counter(in_editor(cli)) == {str(home / "notes"): 6}


def test_an_editors_root_finds_a_client_for_editor_time_alone(cli, api, repo):
    cli("client", "set", "Acme", "--project", "~/work/*", "--basis", "focus")
    save(repo / "a.py", "10:00", "10:09")
    assert [(row["client"], row["minutes"]) for row in cli("timesheet", "--json").json["rows"]] == [
        ("Acme", 10)
    ]
    worked(api, "a", "15:00", cwd="/elsewhere/api", project="acme/api")
    assert [each["client"] for each in cli("projects", "--json").json["projects"]] == [None]


def test_a_damaged_list_is_named_and_costs_no_other(cli, repo):
    save(repo / "a.py", "10:00")
    broken = save(repo / "b.py", "11:00")
    broken.write_text("{")
    assert f"{broken}: It isn't a list of saves" in cli("sync").stderr
    assert in_editor(cli) == {"acme/api": 1}


@only_on_linux
def test_a_recorded_history_of_a_remote(cli, repo, home, clock):
    clock.advance(days=4)
    repository(home / "my répo", "git@example.com:acme/recorded.git")
    shutil.copytree(RECORDINGS / "vscode/History", history())
    for path in history().glob("*/entries.json"):
        path.write_text(path.read_text().replace("/home/dev", str(home)))
    # On a desktop, these addresses are another machine's.
    assert in_editor(cli) == {}
    shutil.copytree(history(), home / ".local/share/code-server/User/History")
    # Only 04:27 has a save that is over a minute from a rename and from an extension's edit.
    assert in_editor(cli) == {"acme/recorded": 1}


@on_both_databases
def test_a_purge_holds_against_sync_and_the_sweep_takes_the_rest(cli, repo, home, clock):
    save(repo / "a.py", "10:00", "10:05")
    save(repository(home / "other", "git@example.com:beta/web.git") / "a.py", "11:00")
    cli("sync")
    assert cli("purge", "--project", "acme/api", "--yes", "--json").json == {"deleted": 2}
    assert cli("sync", "--full", "--json").json["skipped_purged"] == 2
    assert in_editor(cli) == {"beta/web": 1}
    cli("backup", home / "backup.db")
    clock.advance(days=181)
    assert cli("sweep", "--json").json["deleted"] == 1
    assert in_editor(cli) == {"beta/web": 1}  # from its totals
    assert "beta/web" in cli("projects", "--no-sync", "--database", home / "backup.db").stdout


def test_a_collector_and_a_server_read_it_too(cli, repo, serve):
    save(repo / "a.py", "10:00", "10:05")
    api = serve()
    cli("sync", "--to", api.url)
    assert api.get("/reports/totals").json()["totals"]["focus_minutes"] == 6
    save(repo / "a.py", "10:10")
    own = serve(syncs=True, editors=True)
    eventually(lambda: own.get("/reports/totals").json()["totals"]["focus_minutes"] == 11)


def test_the_branch_is_the_one_that_was_checked_out_then(tmp_path):
    def line(time, text):
        return f"{'0' * 40} {'1' * 40} A <a@example.com> {parse_instant(stamp(time)) // 1000} +0100\t{text}\n"

    log = [
        line("12:00", f"checkout: moving from ACME-1 to {'a' * 40}"),
        line("11:00", "checkout: moving from main to ACME-1"),
        line("11:30", "commit: checkout: moving from x to y"),
        line("13:00", f"checkout: moving from {'a' * 40} to old-name"),
    ]
    append(tmp_path / "logs/HEAD", "".join(log).encode())
    append(tmp_path / "HEAD", b"ref: refs/heads/feature/new-name\n")
    found = [Checkouts(tmp_path).branch_at(parse_instant(stamp(f"{hour}:45"))) for hour in range(10, 14)]
    assert found == ["main", "ACME-1", "", "feature/new-name"]


def test_a_rename_between_saves_is_the_persons(cli, repo):
    save(repo / "a.py", "10:00", "10:10", "10:20", "10:30")
    save(repo / "a.py", "10:10", source="renamed.source")
    assert in_editor(cli) == {"acme/api": 31}


def branches(folder, log, head="ref: refs/heads/other", first="0"):
    """The branch at half past each hour from 09:00, given a log with an entry on each hour from 09:00."""
    lines = []
    for hour, text in enumerate(log, 9):
        seconds = parse_instant(stamp(f"{hour:02}:00")) // 1000
        lines.append(f"{(first if hour == 9 else 'a') * 40} {'b' * 40} A <a@b> {seconds} +0000\t{text}\n")
    append(folder / "logs/HEAD", "".join(lines).encode())
    append(folder / "HEAD", head.encode())
    return [
        Checkouts(folder).branch_at(parse_instant(stamp(f"{hour:02}:30"))) for hour in range(8, 9 + len(log))
    ]


def test_a_rebase_of_another_branch_changes_to_it(tmp_path):
    log = [
        "clone: x",
        "checkout: moving from main to one",
        "rebase (start): checkout main",
        "rebase (finish): returning to refs/heads/other",
    ]
    assert branches(tmp_path, log) == ["main", "main", "one", "other", "other"]


def test_a_rebase_that_is_under_way_has_its_branch(tmp_path):
    append(tmp_path / "rebase-merge/head-name", b"refs/heads/one\n")
    log = ["checkout: moving from main to one", "rebase (start): checkout main"]
    assert branches(tmp_path, log, head="c" * 40) == ["main", "one", "one"]


def test_a_branch_that_git_does_not_tell_is_unknown(tmp_path):
    assert branches(tmp_path / "cut", ["commit: x"], first="a") == ["", "other"]
    assert branches(tmp_path / "reftable", [], head="ref: refs/heads/.invalid") == [""]


def test_a_stored_save_keeps_its_branch_once_git_has_forgotten_that(cli, repo):
    save(repo / "a.py", "10:00")
    (repo / ".git/HEAD").write_text("ref: refs/heads/ACME-1")
    cli("sync")
    append(
        repo / ".git/logs/HEAD",
        f"{'a' * 40} {'b' * 40} A <a@b> {parse_instant(stamp('12:00')) // 1000} +0000\tx\n".encode(),
    )
    cli("sync", "--full")
    assert [each["ticket"] for each in cli("timesheet", "--json").json["rows"][0]["tickets"]] == ["ACME-1"]


def test_a_removed_worktree_beside_its_repository_is_that_project(cli, repo):
    append(claude_file(), user("10:00", cwd=f"{repo}.worktrees/feat/x"))
    assert list(in_editor(cli)) == ["acme/api"]


def test_a_save_in_the_same_tick_as_the_last_look_is_found(cli, repo, monkeypatch):
    folder = save(repo / "a.py", "10:00").parent.name
    tick = 10**18
    monkeypatch.setattr("minutebook.sync.editor_history.Look.result", lambda _: {folder: tick})
    monkeypatch.setattr("minutebook.sync.editor_history.time_ns", lambda: tick)
    assert in_editor(cli) == {"acme/api": 1}
    save(repo / "a.py", "10:00", "10:10")
    assert in_editor(cli) == {"acme/api": 11}
