"""Members at their own machines."""

import shutil

import pytest

from tests.support.billing import billed, correct, refusal, set_client, sheet, work
from tests.support.postgresql import on_both_databases
from tests.support.posting import API, CHECKPOINTS, hook
from tests.support.transcripts import append, claude_file, user


@pytest.fixture
def sit_as(api, monkeypatch):
    """Commands then run with this member's settings, on a machine named `laptop`."""

    def sit(member):
        settings = {"URL": api.url, "TOKEN": member.token, "USE_SERVER": "true", "MACHINE": "laptop"}
        for name, value in settings.items():
            monkeypatch.setenv(f"MINUTEBOOK_{name}", value)

    return sit


def minutes_by_person(api):
    entries = api.get("/sessions/history").json()["entries"]
    return {each["person"]: each["active_minutes"] for each in entries}


@on_both_databases
def test_two_people_with_one_machine_name_and_one_path_share_no_checkpoint(api, ana, bob, cli, sit_as):
    for member, name in ((ana, "a"), (bob, "b")):
        shutil.rmtree(claude_file().parent, ignore_errors=True)
        append(claude_file(name), user("10:00", sessionId=name))
        sit_as(member)
        assert cli("sync", "--json").json["recorded"] == 1
        [checkpoint] = member.get(CHECKPOINTS).json()["checkpoints"]
        assert checkpoint["path"] == str(claude_file(name))
    assert minutes_by_person(api) == {"ana": 1, "bob": 1}
    assert minutes_by_person(ana) == {"ana": 1}


def test_a_copy_of_anothers_transcript_is_skipped_and_counted(api, ana, bob, cli, sit_as):
    append(claude_file(), user("10:00"))
    sit_as(ana)
    cli("sync")
    append(claude_file(), user("10:01"))
    sit_as(bob)
    result = cli("sync", "--json").json
    assert (result["files"], result["recorded"], result["skipped_foreign"]) == (1, 0, 2)
    assert minutes_by_person(api) == {"ana": 1}


def test_a_collector_that_names_another_person_is_told_so(ana, cli, sit_as, monkeypatch):
    append(claude_file(), user("10:00"))
    sit_as(ana)
    monkeypatch.setenv("MINUTEBOOK_PERSON", "bob")
    assert "This token is for 'ana', and can't act for 'bob'" in cli("sync", exits=1).stderr


def test_every_command_that_reads_works_for_a_member_and_shows_no_money(api, ana, bob, cli, sit_as):
    work(ana, "a", "acme/api", "10:00", "11:00")
    work(bob, "b", "acme/bobs", "10:00", "12:00")
    set_client(api, "Acme", "987")
    sit_as(ana)
    for command in (
        "report",
        "timesheet",
        "sessions",
        "status",
        "usage",
        "projects",
        "correct list",
        "doctor",
    ):
        said = cli(*command.split(), exits=None if command == "doctor" else 0).output
        assert not any(secret in said for secret in ("bob", "987", "Only an admin")), (command, said)
    assert "Only an admin" in cli("token", "list", exits=1).stderr


@on_both_databases
def test_a_members_correction_of_a_project_leaves_the_others_time_on_it(api, ana, bob):
    work(ana, "a", "acme/api", "10:00", "11:00")
    work(bob, "b", "acme/api", "10:00", "12:00")
    set_client(api, "Acme")
    made = correct(ana, "ignore", project="acme/api")
    assert billed(api) == {"Acme": 120}
    assert refusal(bob.delete(f"/corrections/{made['id']}"))[0] == 404
    ana.delete(f"/corrections/{made['id']}").raise_for_status()
    assert billed(api) == {"Acme": 180}
    [row] = sheet(ana)["rows"]
    assert (row["person"], row["billed_minutes"], row.get("amount")) == ("ana", 60, None)


def test_live_state_has_only_ones_own_sessions_also_in_a_shared_workspace(api, ana, bob):
    hook(ana, "a", "PermissionRequest")
    hook(bob, "b", "PermissionRequest")
    for path in (API, "/workspaces/-"):
        live = [each.get(f"{path}/sessions/live-state").json()["sessions"] for each in (ana, bob, api)]
        assert [sorted(row["sessionId"] for row in rows) for rows in live] == [["a"], ["b"], ["a", "b"]]


def test_a_client_with_a_rate_of_0_is_not_paying_to_a_member_either(api, ana):
    set_client(api, "Internal", "0")
    work(ana, "a", "internal/tools", "10:00", "11:00")
    assert [each["paying"] for each in sheet(ana)["clients"]] == [False]
    assert sheet(ana)["paying_totals"]["billed_minutes"] == 0


def test_a_tie_tells_a_member_of_no_clients_globs(api, ana):
    set_client(api, "Acme")
    set_client(api, "Secret", projects=["*/api"])
    work(ana, "a", "acme/api", "10:00", "11:00")
    for path in ("/projects", "/reports/timesheet", "/reports/timesheet?client=Acme"):
        assert "Secret" in api.get(path).text
        assert "Secret" not in ana.get(path).text
        assert "matches several clients" in ana.get(path).text


def test_a_members_purge_says_what_a_statement_keeps(api, ana, cli, sit_as):
    work(ana, "a", "acme/api", "10:00", "11:00")
    sit_as(ana)
    assert "Any statement that has billed this work keeps" in cli("purge", "a", "--yes").stderr
