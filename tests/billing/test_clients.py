"""Which client a project has, through real folders and the command."""

import json
import shutil

import pytest
from hypothesis import given, settings, strategies as st

from minutebook.billing import clients
from minutebook.timeline.projects import ProjectMap, Root
from tests.support.billing import billed, correct, set_client, work
from tests.support.editors import beat, heartbeat
from tests.support.effort import cases
from tests.support.needs import not_on_windows
from tests.support.postgresql import on_both_databases
from tests.support.posting import worked
from tests.support.repositories import git, repository
from tests.support.server import unused_url
from tests.support.transcripts import append, claude_file, user

pytestmark = on_both_databases

ACME = "git@example.com:acme/api.git"


@pytest.fixture
def sheet(cli, monkeypatch):
    def run(clients, *flags):
        monkeypatch.setenv(
            "MINUTEBOOK_CLIENTS", json.dumps({name: {"projects": globs} for name, globs in clients.items()})
        )
        found = cli("timesheet", "--json", *flags).json
        found["billed"] = {each["client"]: each["totals"]["billed_minutes"] for each in found["clients"]}
        return found

    return run


def work_in(folder, time, session):
    append(claude_file(session), user(time, cwd=str(folder)))


def test_a_projects_client_is_the_same_in_every_range_and_after_a_sweep(sheet, cli, home, monkeypatch):
    work_in(repository(home / "clients/acme/api", ACME), "2026-12-01T10:00Z", "a")
    work_in(repository(home / "tmp/api", ACME), "10:00", "b")
    clients = {"Acme": ["~/clients/acme/*"]}
    assert sheet(clients, "--days", 30)["billed"] == {"Acme": 2}
    assert sheet(clients, "--days", 1)["billed"] == {"Acme": 1}
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "7")
    assert cli("sweep", "--json").json["deleted"] == 1
    assert sheet(clients, "--days", 1)["billed"] == {"Acme": 1}


def test_the_tilde_is_each_collectors_own_home(sheet, cli, api, tmp_path, monkeypatch):
    for name in ("ann", "b[o]b"):
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("HOME", str(tmp_path / name))
            elsewhere.setenv("USERPROFILE", str(tmp_path / name))
            work_in(tmp_path / name / "work/acme", "10:00" if name == "ann" else "11:00", name[0])
            # This lies under Ann's home, which is not this machine's.
            work_in(tmp_path / "ann/work/other", "12:00" if name == "ann" else "13:00", name[0] + "2")
            cli("sync", "--to", api.url, "--machine", name)
    assert sheet({"Acme": ["~/work/acme"]})["billed"]["Acme"] == 2
    assert sheet({"Acme": ["~/work/*"]}, "--machine", "b[o]b")["billed"]["Acme"] == 2


@not_on_windows
def test_a_glob_may_name_a_folder_by_its_link(sheet, home, tmp_path):
    (tmp_path / "disk/acme").mkdir(parents=True)
    (home / "work").symlink_to(tmp_path / "disk")
    work_in(home / "work/acme", "10:00", "a")
    assert sheet({"Acme": ["~/work/*"]})["billed"] == {"Acme": 1}


@pytest.mark.parametrize(
    ("clients", "winner"),
    [
        ({"Own": ["/w/acme/*"]}, "Own"),
        ({"Own": ["/w/ac*/*"]}, "Own"),
        ({"All": ["/w/*"], "Own": ["/w/acme"]}, "Own"),
        ({"All": ["/w/*"], "Own": ["/w/acme/*"]}, "Own"),
        ({"Deeper": ["/w/acme/*/src"]}, "/w/acme"),
    ],
)
def test_an_exact_name_beats_a_glob_and_a_glob_matches_its_own_folder(sheet, clients, winner):
    work_in("/w/acme", "10:00", "a")
    assert sheet(clients)["billed"] == {winner: 1}


def test_globs_that_match_nothing_or_miss_by_letter_case_are_named(sheet, cli):
    work_in("/w/Acme/api", "2026-11-01T10:00Z", "a")
    work_in("/w/fine", "2026-11-01T11:00Z", "b")
    expected = [
        "The client 'Acme' matches no project: nothing was ever recorded under '/w/acme/*'.",
        "'/w/acme/*' of the client 'Acme' misses '/w/Acme/api' only by letter case.",
    ]
    clients = {"Acme": ["/w/acme/*"], "Fine": ["/w/fine"]}
    assert sheet(clients)["notices"] == sheet(clients, "--client", "Acme")["notices"] == expected
    assert sheet(clients, "--client", "Fine")["notices"] == []
    assert cli("doctor", "--json", "--url", unused_url()).json["client_problems"] == expected


def test_a_removed_worktree_shows_as_unassigned_time_on_the_clients_timesheet(sheet, tmp_path):
    main = repository(tmp_path / "api", ACME)
    git(main, "worktree", "add", "../api-login")
    work_in(main, "2026-11-01T10:00Z", "a")
    work_in(tmp_path / "api-login", "10:00", "b")
    shutil.rmtree(tmp_path / "api-login")
    found = sheet({"Acme": ["acme/*"]}, "--client", "Acme")
    assert (found["rows"], found["unassigned_minutes"]) == ([], 1)
    assert found["notices"] == [f"Some work has no client: '{tmp_path}/api-login'."]
    assert sheet({})["notices"] == []


@pytest.mark.parametrize("glob", ["c:/work/ACME/*", r"C:\Work\acme\*", r"*\acme\*"])
def test_a_windows_path_matches_in_any_letter_case_and_with_either_slash(api, glob):
    set_client(api, "Acme", projects=[glob])
    worked(api, "a", "10:00", cwd=r"C:\Work\Acme\api")
    assert billed(api) == {"Acme": 1}


_PIECES = [
    "acme",
    "Acme",
    "é",
    "e\u0301",
    "api",
    "/",
    "\\",
    "*",
    "?",
    "[a]",
    "[",
    "..",
    ".",
    "~",
    "C:",
    "ß",
    " ",
]
_TEXTS = st.lists(st.sampled_from(_PIECES), min_size=1, max_size=5).map("".join)


@settings(max_examples=cases(2000))
@given(_TEXTS, _TEXTS, st.sampled_from(["", "/", "/home/me/", "C:\\"]), st.sampled_from([str, str.casefold]))
def test_a_globs_needle_rules_out_no_project_that_it_fits(glob, name, top, fold):
    roots = [Root("me\nlaptop", top + name)]
    everyone = clients.Clients({}, ProjectMap({}, [("me\nlaptop", "/home/me")]))
    if everyone._fit(glob, name, roots, fold):
        assert clients._needle(glob) in clients._searchable(name, roots)


def test_doctor_knows_a_project_that_has_only_editor_time(api, cli):
    set_client(api, "Acme", projects=["/work/acme/*"])
    beat(api, heartbeat("10:00"), heartbeat("10:05"))
    assert cli("doctor", "--json", "--url", unused_url()).json["client_problems"] == []


def test_doctor_names_a_project_whose_client_depends_on_the_person(api, cli):
    set_client(api, "Acme", projects=["/work/api"])
    work(api, "a", "api", "10:00", "10:30", person="me")
    correct(api, "add", project="api", start="12:00", end="13:00", person="bob")
    [problem] = cli("doctor", "--json", "--url", unused_url()).json["client_problems"]
    assert "the project 'api' different clients: no client for 'bob', 'Acme' for 'me'" in problem


def test_a_command_stores_no_client_that_a_route_would_refuse(cli):
    refused = cli("client", "set", "A", "--rate", "9", "--currency", "EUR", "--person", "x" * 600, exits=1)
    assert "length <= 256 - at `terms.rates[0].person`" in refused.output
    assert cli("client", "list", "--json").json == {"clients": []}
