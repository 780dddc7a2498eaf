"""What a Mac does otherwise, one behaviour at a time. None of this has run on a Mac."""

import time
import unicodedata

from minutebook.common.clock import format_instant, system_clock
from tests.support.needs import only_on_linux
from tests.support.repositories import repository
from tests.support.server import eventually, server_process
from tests.support.transcripts import append, claude_file, codex_event, codex_file, codex_meta, user

pytestmark = only_on_linux

DAY = "--from", "2026-12-25", "--to", "2026-12-25"
AS_A_MAC = """
    # These choose their own code by the system, on import.
    import asyncio, multiprocessing, platformdirs, psutil, ssl, sysconfig, urllib.request, uuid, zoneinfo
    sys.platform = "darwin"
"""
HOST_NAME = """
    import socket
    socket.gethostname = lambda: os.environ["NETWORKS_NAME"]
"""


def states(server):
    return [row["state"] for row in server.get("/workspaces/-/sessions?live=true").json()["sessions"]]


def projects(run):
    return {project["name"]: project["client"] for project in run("projects", "--json").json["projects"]}


def program(home, monkeypatch, name, script):
    append(home / "bin" / name, f"#!/bin/sh\n{script}".encode()).chmod(0o700)
    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin:/bin")


def test_a_correction_of_the_clock_kills_no_agent(simulate, stand_in, home):
    simulate("""
        import psutil
        psutil.LINUX, psutil.OSX = False, True
        drift = lambda: 2 if os.path.exists(os.path.expanduser("~/corrected")) else 0
        at_import, create_time = drift(), psutil.Process.create_time
        psutil.Process.create_time = lambda self: create_time(self) + drift() - at_import
    """)
    with server_process() as server:
        (home / "corrected").touch()
        stand_in("codex", MINUTEBOOK_URL=server.url).asks()
        time.sleep(3)
        assert states(server) == ["waiting"]


def test_the_machine_keeps_its_name_on_another_network(simulate, run, monkeypatch):
    simulate(HOST_NAME)
    append(claude_file(), user("10:00"))
    for name, files in (("laptop.home", 1), ("dhcp-17.cafe", 0)):
        monkeypatch.setenv("NETWORKS_NAME", name)
        assert run("sync", "--json").json["files"] == files


def test_an_append_to_a_file_that_is_held_open_is_seen(simulate):
    simulate("""
        import watchfiles
        awatch = watchfiles.awatch
        async def without_appends(*folders, **options):
            async for batch in awatch(*folders, **options):
                yield {event for event in batch if event[0] != watchfiles.Change.modified}
        watchfiles.awatch = without_appends
    """)
    began = format_instant(system_clock())
    append(
        codex_file(),
        codex_meta(time=began),
        codex_event(began, "task_started", turn_id="t"),
        codex_event(began),
    )
    with server_process() as server:
        eventually(lambda: states(server) == ["running"])
        time.sleep(3)  # for the watch to begin, with its one look at everything
        append(codex_file(), codex_event(format_instant(system_clock()), "task_complete", turn_id="t"))
        eventually(lambda: states(server) == ["finished"], seconds=8)


def test_a_second_install_waits_for_the_job_to_leave(simulate, run, home, monkeypatch):
    simulate(AS_A_MAC)
    launchctl = """
        case $1 in
        bootout) test -e ~/job && { (sleep 1; rm ~/job) >/dev/null 2>&1 & } ;;
        bootstrap) test -e ~/job && exit 5; touch ~/job ;;
        print) test -e ~/job && echo "state = running" ;;
        esac
    """
    program(home, monkeypatch, "launchctl", launchctl)
    for _ in range(2):
        assert run("service", "install", "--json").json["running"]


def test_an_install_without_a_desktop_login_is_explained(simulate, run, home, monkeypatch):
    simulate(AS_A_MAC)
    launchctl = 'test $1 = bootstrap && echo "Bootstrap failed: 5: Input/output error" >&2; exit 5'
    program(home, monkeypatch, "launchctl", launchctl)
    assert "logged in at this Mac's desktop" in " ".join(run("service", "install", exits=1).stderr.split())


def test_a_folder_that_the_service_may_not_read_is_a_check_until_a_sync_can(simulate, run, home, monkeypatch):
    simulate("""
        def deny(event, arguments):
            if event == "open" and "/Documents/" in str(arguments[0]) and "AS_A_SERVICE" in os.environ:
                raise PermissionError(1, "Operation not permitted")
        sys.addaudithook(deny)
    """)
    folder = repository(home / "Documents/api", "git@example.com:acme/api.git")
    append(claude_file(), user("10:00", cwd=str(folder)))
    with monkeypatch.context() as service:
        service.setenv("AS_A_SERVICE", "1")
        assert "Full Disk Access" in run("sync").stderr
        assert "Check unread_files" in run("timesheet", *DAY).stderr
    assert list(projects(run)) == ["acme/api"]
    assert run("timesheet", *DAY, "--json").json["checks"] == []


def test_an_approved_command_runs_though_its_environment_is_hidden(simulate, stand_in):
    simulate("""
        import psutil
        psutil.Process.environ = lambda self: {}
    """)
    with server_process() as server:
        codex = stand_in("codex", MINUTEBOOK_URL=server.url).asks()
        time.sleep(0.1)  # a process's start is known to a hundredth of a second
        codex.start_child("CODEX_THREAD_ID=s1")
        eventually(lambda: states(server) == ["running"], seconds=8)


def test_doctor_does_not_vouch_for_a_notification_that_may_be_hidden(simulate, run, home, monkeypatch):
    simulate(AS_A_MAC)
    program(home, monkeypatch, "osascript", "exit 0")
    monkeypatch.setenv("MINUTEBOOK_NOTIFY", "desktop://")
    [line] = [line for line in run("doctor", "--notify").stdout.splitlines() if "desktop://" in line]
    assert (line[0], "Script Editor" in line) == ("·", True)


def test_a_commit_empties_the_drives_cache(simulate, run):
    simulate("""
        import sqlite3
        connect = sqlite3.connect
        def traced(*arguments, **options):
            connection = connect(*arguments, **options)
            connection.set_trace_callback(lambda text: print(text, file=sys.stderr))
            return connection
        sqlite3.connect = sqlite3.dbapi2.connect = traced
    """)
    append(claude_file(), user("10:00"))
    assert "PRAGMA fullfsync=ON" in run("sync").stderr


def test_a_folder_in_two_letter_cases_and_through_a_link_is_one_project(simulate, run, home):
    simulate("""
        def ignoring_case(call):
            def respelt(path, *arguments, **options):
                is_on_the_disk = "/disk" in str(path).lower()
                return call(str(path).lower() if is_on_the_disk else path, *arguments, **options)
            return respelt
        os.stat, os.lstat, os.listdir = map(ignoring_case, (os.stat, os.lstat, os.listdir))
    """)
    (home / "disk/api").mkdir(parents=True)
    (home / "tmp").symlink_to(home / "disk")
    for number, folder in enumerate(("disk/api", "Disk/API", "tmp/api")):
        append(claude_file(f"s{number}"), user(f"1{number}:00", cwd=str(home / folder)))
    assert list(projects(run)) == [str(home / "disk/api")]


def test_a_decomposed_folder_is_the_one_that_a_user_types(simulate, run):
    simulate()
    typed = "/Users/ana/Müller/api"
    append(
        claude_file(), *(user(time, cwd=unicodedata.normalize("NFD", typed)) for time in ("10:00", "11:00"))
    )
    run("client", "set", "Acme", "--project", "/Users/ana/Müller/*")
    assert projects(run) == {typed: "Acme"}
    run("correct", "ignore", "--project", typed, "--date", "2026-12-25", "--start", "10", "--end", "10:30")
    assert run("timesheet", *DAY, "--project", typed, "--json").json["totals"]["billed_minutes"] == 1
