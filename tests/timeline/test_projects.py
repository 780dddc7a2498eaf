"""One folder is one project, however it is spelt or reached, and whoever reported it."""

import hashlib
import shutil

import pytest

from tests.support.clock import stamp
from tests.support.needs import not_on_windows
from tests.support.postgresql import on_both_databases
from tests.support.repositories import git, repository
from tests.support.transcripts import (
    append,
    claude_file,
    codex,
    codex_event,
    codex_file,
    codex_meta,
    gemini,
    gemini_file,
    user,
)

pytestmark = [pytest.mark.anyio, on_both_databases]

ACME = "git@example.com:acme/api.git"


def work_in(folder, time, session="s1"):
    append(claude_file(session), user(time, cwd=str(folder)))


@pytest.mark.parametrize(
    ("first", "folder", "project"),
    [
        ("/gone/api", "/gone/api/src", "/gone/api"),
        ("/gone/api", "/gone/api-two", "/gone/api-two"),
        ("/gone/api/src", "/gone/api", "/gone/api"),
        ("/other", "/gone/api/.worktrees/fix/src", "/gone/api"),
        ("/other", "/gone//api/", "/gone/api"),
        ("/other", "C:\\work\\api\\.claude\\worktrees\\fix", "C:\\work\\api"),
        ("c:\\work\\api", "C:\\work\\api\\src", "C:\\work\\api"),
        ("C:\\work\\api", "c:\\Work\\API", "C:\\Work\\API"),
        ("/home/dev", "/home/dev/api", "/home/dev/api"),
        ("Q:\\Users\\dev", "Q:\\Users\\dev\\api", "Q:\\Users\\dev\\api"),
        ("/", "/app", "/app"),
    ],
)
async def test_without_a_repository_the_root_is_where_the_session_began(ledger, first, folder, project):
    work_in(first, "10:00")
    work_in(folder, "11:00")
    await ledger.sync()
    assert "11:00" in (await ledger.projects())[project]


async def test_where_another_session_began_is_no_root(ledger):
    work_in("/gone", "10:00", "parent-folder")
    work_in("/gone/api", "11:00")
    await ledger.sync()
    assert await ledger.projects() == {"/gone": "10:00", "/gone/api": "11:00"}


async def test_the_home_folder_is_never_a_root_even_as_a_repository(ledger, home):
    repository(home, "git@example.com:me/dotfiles.git")
    (home / "notes").mkdir()
    work_in(home, "10:00")
    work_in(home / "notes", "11:00")
    meta = codex_meta(cwd=str(home / "gone/api"), git={"repository_url": ACME})
    append(codex_file(), meta, codex_event("12:00"))
    await ledger.sync()
    assert await ledger.projects() == {
        "me/dotfiles": "10:00",
        str(home / "notes"): "11:00",
        "acme/api": "12:00",
    }


async def test_a_recorded_repository_beats_the_one_above_a_folder_that_is_gone(ledger, tmp_path):
    outer = repository(tmp_path / "outer", "git@example.com:me/scratch.git")
    append(
        codex_file(), codex_meta(cwd=str(outer / "gone"), git={"repository_url": ACME}), codex_event("10:00")
    )
    append(codex_file(), codex("turn_context", "10:01", cwd=str(outer)), codex_event("10:01"))
    await ledger.sync()
    assert await ledger.projects() == {"acme/api": "10:00", "me/scratch": "10:01"}


async def test_adding_an_origin_names_the_earlier_work_and_its_session(ledger, tmp_path):
    folder = repository(tmp_path / "api")
    work_in(folder / "src", "10:00", "before")
    await ledger.sync()
    git(folder, "remote", "add", "origin", ACME)
    work_in(folder, "11:00")
    await ledger.sync()
    assert await ledger.projects() == {"acme/api": "10:00 11:00"}
    assert (await ledger.session("before")).project == "acme/api"


async def test_work_in_a_repository_that_is_gone_by_the_next_sync_is_still_its(ledger, tmp_path):
    folder = repository(tmp_path / "api", ACME)
    work_in(folder, "10:00")
    await ledger.sync()
    work_in(folder / "src", "11:00", "later")
    shutil.rmtree(folder)
    await ledger.sync(full=True)
    assert await ledger.projects() == {"acme/api": "10:00 11:00"}
    assert (await ledger.session("later")).project == "acme/api"


async def test_a_named_minute_keeps_its_name_and_a_bare_one_takes_the_nearest(ledger):
    for number, (time, name) in enumerate([("10:00", "old"), ("12:00", "new"), ("14:00", "old")]):
        meta = codex_meta(f"c{number}", git={"repository_url": f"https://example.com/acme/{name}"})
        append(codex_file(f"c{number}"), meta, codex_event(time))
    append(claude_file(), *map(user, ["09:00", "10:59", "11:01", "12:30", "13:30"]))
    await ledger.sync()
    assert await ledger.projects() == {
        "acme/old": "09:00 10:00 10:59 13:30 14:00",
        "acme/new": "11:01 12:00 12:30",
    }


async def test_a_name_holds_only_on_its_own_machine(ledger, home):
    append(codex_file(), codex_meta(git={"repository_url": ACME}), codex_event("10:00"))
    await ledger.sync()
    shutil.rmtree(home / ".codex")
    work_in("/work/api", "11:00")
    await ledger.sync(machine="desktop")
    assert await ledger.projects() == {"acme/api": "10:00", "/work/api": "11:00"}


@pytest.mark.parametrize("origin", [None, ACME, "no repository"])
@not_on_windows
async def test_a_folder_reached_through_a_link_is_the_same_project(ledger, tmp_path, origin):
    real = tmp_path / "disk/api"
    real.mkdir(parents=True)
    if origin != "no repository":
        repository(real, origin)
    (tmp_path / "link").symlink_to(tmp_path / "disk")
    await ledger.start("posted", cwd=str(tmp_path / "link/api"))
    await ledger.post("posted", "09:00")
    work_in(real, "10:00")
    work_in(tmp_path / "link/api", "11:00", "linked")
    await ledger.sync()
    assert await ledger.projects() == {"acme/api" if origin == ACME else str(real): "09:00 10:00 11:00"}


async def test_posted_work_and_a_fallback_span_take_their_folders_name(ledger):
    append(codex_file(), codex_meta(git={"repository_url": ACME}), codex_event("10:00"))
    await ledger.start("early", cwd="/work/api/src")
    await ledger.post("early", "09:00")
    await ledger.sync()
    assert (await ledger.start("span", "12:00")).project == "acme/api"
    await ledger.backend.end_session("span", stamp("12:05"))
    assert await ledger.projects() == {"acme/api": "09:00 10:00 12:00-12:04"}


async def test_a_hashed_folder_is_found_once_any_agent_has_been_there(ledger):
    append(gemini_file(slug=hashlib.sha256(b"/work/api").hexdigest()), gemini("user", "09:00"))
    await ledger.sync()
    append(codex_file(), codex_meta(git={"repository_url": ACME}), codex_event("10:00"))
    await ledger.sync()
    assert await ledger.projects() == {"acme/api": "09:00 10:00"}
    assert (await ledger.session("abcd1234")).project == "acme/api"
