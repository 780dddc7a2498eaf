import asyncio
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import zstandard
from hypothesis import given, settings as hypothesis_settings, strategies as st
from sqlalchemy import select

from minutebook.common.clock import format_instant, system_clock
from minutebook.common.values import TitleRank
from minutebook.errors import SessionNotFound
from minutebook.messages import Delivery, SessionReport, Title, WorkInContext
from minutebook.store.db import tables
from minutebook.store.db.database import open_store
from minutebook.sync import reading
from minutebook.sync.syncer import Syncer
from tests.agents.test_kinds import STORIES
from tests.support import effort
from tests.support.clock import minute, stamp
from tests.support.ledger import LedgerProbe
from tests.support.needs import not_on_windows
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.transcripts import (
    RECORDINGS,
    append,
    assistant,
    claude,
    claude_file,
    codex_event,
    codex_file,
    codex_meta,
    encode,
    expected_minutes,
    gemini_file,
    qwen_file,
    user,
)

pytestmark = [pytest.mark.anyio, on_both_databases]


async def test_a_second_sync_reads_nothing_and_a_full_one_adds_nothing(ledger, recorded_home):
    assert (await ledger.sync()).recorded == 46
    assert (await ledger.sync()).files == 0
    again = await ledger.sync(full=True)
    assert (again.files, again.recorded) == (33, 0)


async def test_worker_processes_give_the_same_minutes(ledger, recorded_home, monkeypatch):
    monkeypatch.setattr(reading, "PARALLEL_FROM", 0)
    monkeypatch.setattr(reading, "_BATCH_FILES", 3)
    await ledger.sync()
    assert await ledger.minutes() == expected_minutes()


async def test_a_session_reopened_after_21_days_is_two_short_blocks(ledger):
    append(claude_file(), user("2026-12-04T09:00Z"), assistant("2026-12-04T09:10Z"))
    append(claude_file(), user("10:00"), assistant("10:05"))
    await ledger.sync()
    assert [(each.work_date.day, each.block_minutes) for each in await ledger.entries(30)] == [
        (25, 6),
        (4, 11),
    ]


async def test_a_title_backfill_or_a_resume_without_work_adds_no_minute_and_moves_no_row(ledger):
    append(claude_file(), user("10:00"))
    await ledger.sync()
    append(claude_file(), {"type": "ai-title", "aiTitle": "Late", "timestamp": stamp("17:00")})
    append(claude_file(), claude("attachment", "17:30"), user("17:31", "<command-name>/exit"))
    assert (await ledger.sync()).recorded == 0
    session = await ledger.session("s1")
    assert (session.title, session.updated_at) == ("Late", "2026-12-25T10:00:00.000Z")


async def test_a_transcript_without_work_makes_no_session_but_its_title_waits_for_some(ledger):
    append(claude_file(), {"type": "custom-title", "customTitle": "Early"}, claude("attachment", "09:00"))
    await ledger.sync()
    with pytest.raises(SessionNotFound):
        await ledger.session("s1")
    append(claude_file(), user("10:00"))
    await ledger.sync()
    assert (await ledger.session("s1")).title == "Early"


def compress(path):
    path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(Path.unlink, id="deleted"),
        pytest.param(lambda path: os.renames(path, codex_file(folder="archived_sessions")), id="moved"),
        pytest.param(compress, id="compressed"),
        pytest.param(lambda path: os.truncate(path, 200), id="truncated"),
    ],
)
async def test_a_transcript_that_goes_or_shrinks_loses_nothing(ledger, change):
    path = append(codex_file(), codex_meta(), codex_event("10:00"), codex_event("10:01"))
    await ledger.sync()
    change(path)
    result = await ledger.sync()
    assert (result.recorded, result.errors) == (0, [])
    assert await ledger.minutes() == {"c1": "10:00 10:01"}


@pytest.mark.parametrize("times", [["11:00"], ["11:00", "11:01"], ["11:00", "11:01", "11:02"]])
async def test_a_replaced_file_is_read_again_from_its_start(ledger, times):
    padding = claude("attachment", "09:00", "x" * 5000)
    path = append(claude_file(), padding, user("10:00"), user("10:01"))
    await ledger.sync()
    path.write_bytes(encode(padding, *map(user, times)))
    await ledger.sync()
    assert await ledger.minutes() == {"s1": " ".join(["10:00", "10:01", *times])}


@not_on_windows
async def test_a_bad_file_is_reported_by_name_and_the_rest_is_kept(ledger):
    bad = [
        append(codex_file().with_suffix(".jsonl.zst"), b"not compressed"),
        append(gemini_file("session-old.json"), b'{"messages": ['),
        append(claude_file("s1 (copy)"), user("10:00")),
        claude_file("pipe"),
    ]
    os.mkfifo(claude_file("pipe"))
    append(claude_file(), user("10:00"))
    (claude_file().parent / "loop").symlink_to(claude_file().parent)
    result = await ledger.sync()
    assert {each.path for each in result.errors} == set(map(str, bad))
    assert await ledger.minutes() == {"s1": "10:00"}


async def test_a_compressed_file_that_is_cut_short_is_reported(ledger):
    whole = zstandard.compress(encode(codex_meta(), codex_event("10:00")))
    path = append(codex_file().with_suffix(".jsonl.zst"), whole[:-10])
    assert [each.path for each in (await ledger.sync()).errors] == [str(path)]


async def test_records_past_retention_or_over_a_day_ahead_are_dropped_and_counted(ledger):
    old = [user("2026-01-01T10:00:00Z"), user("2026-01-01T10:00:30Z")]
    append(claude_file(), *old, user("2026-12-26T17:00Z"), user("2026-12-26T19:00Z"))
    result = await ledger.sync()
    assert (result.recorded, result.skipped_expired, result.skipped_future) == (1, 2, 1)
    assert (await ledger.session("s1")).updated_at == "2026-12-26T17:00:00.000Z"


async def test_sync_widens_a_posted_sessions_window_and_keeps_its_owner_and_title(ledger):
    await ledger.start("s1", "10:30", title="Mine", machine="desktop", person="ann")
    await ledger.backend.end_session("s1", stamp("10:40"))
    append(claude_file(), user("10:00"), user("11:00"), {"type": "custom-title", "customTitle": "Theirs"})
    await ledger.sync()
    found = await ledger.session("s1")
    assert (found.created_at[11:16], found.ended_at[11:16], found.agent) == ("10:00", "11:00", "claude")
    assert (found.title, found.machine, found.person) == ("Mine", "desktop", "ann")


async def test_a_minutes_context_changes_only_for_a_better_witness(ledger):
    async def witness():
        return [row[3:5] for row in await ledger.rows()]

    await ledger.start("s1", branch="posted")
    await ledger.post("s1", "10:00")
    append(claude_file("agent-1"), user("10:00", gitBranch="sub"))
    await ledger.sync()
    assert await witness() == [("sub", "subagent")]
    append(claude_file(), user("10:00"))
    await ledger.sync()
    append(claude_file(), user("10:00:30", gitBranch="later"))
    append(claude_file("agent-2"), user("10:00", gitBranch="sub"))
    await ledger.sync()
    await ledger.post("s1", "10:00")
    assert await witness() == [("main", "transcript")]


async def test_sync_never_brings_purged_minutes_back_but_records_new_work(ledger):
    append(claude_file(), user("10:00"))
    await ledger.sync()
    await ledger.backend.purge("s1")
    assert (await ledger.sync(full=True)).skipped_purged == 1
    with pytest.raises(SessionNotFound):
        await ledger.session("s1")
    append(claude_file(), user("18:00"))
    await ledger.sync(full=True)
    assert await ledger.minutes() == {"s1": "18:00"}


async def test_with_titles_off_no_title_reaches_the_store(ledger, recorded_home):
    await ledger.sync(titles=False)
    everything = await ledger.store.read(
        lambda connection: [connection.execute(select(each)).all() for each in tables.metadata.sorted_tables]
    )
    assert "4abf3ee5" in str([tuple(row) for rows in everything for row in rows])
    assert "Login work" not in str([tuple(row) for rows in everything for row in rows])


RECORDED = sorted(path.relative_to(RECORDINGS / "home") for path in RECORDINGS.glob("home/**/*.jsonl"))


@pytest.fixture
def assert_same_in_pieces(settings, clock):
    """One store serves all of a test's examples, since opening one takes longer than an example."""

    def empty(connection):
        for table in reversed(tables.metadata.sorted_tables):
            connection.execute(table.delete())

    async def synced(path, content, cuts):
        shutil.rmtree(Path.home())
        await store.write(empty)
        ledger, bad_lines = LedgerProbe(store, settings, clock), 0
        for start, end in zip([0, *cuts], [*cuts, len(content)], strict=True):
            append(path, content[start:end])
            bad_lines += (await ledger.sync()).bad_lines
        stored = await store.read(
            lambda connection: [row[1:] for row in connection.execute(select(tables.sessions))]
        )
        kinds = await ledger.kinds(), await ledger.kinds(scripted_runs="unattended")
        return await ledger.rows(), stored, bad_lines, kinds, await ledger.entries()

    def check(path, content, fractions):
        pieces = sorted(int(fraction * len(content)) for fraction in fractions)
        assert runner.run(synced(path, content, pieces)) == runner.run(synced(path, content, []))

    with asyncio.Runner() as runner:
        opening = open_store(settings.database)
        store = runner.run(opening.__aenter__())
        yield check
        runner.run(opening.__aexit__(None, None, None))


CUTS = st.lists(st.floats(0, 1), min_size=1, max_size=6)


@pytest.mark.slow
@hypothesis_settings(max_examples=effort.cases(40))
@given(st.sampled_from(RECORDED), CUTS)
def test_syncing_a_file_in_appended_pieces_equals_syncing_it_whole(
    home, assert_same_in_pieces, name, fractions
):
    assert_same_in_pieces(home / name, (RECORDINGS / "home" / name).read_bytes(), fractions)


@pytest.mark.slow
@on_sqlite
@pytest.mark.parametrize("file", [claude_file, codex_file, gemini_file, qwen_file])
@hypothesis_settings(max_examples=effort.cases(12))
@given(st.integers(), CUTS)
def test_a_random_mix_of_records_synced_in_pieces_equals_it_whole(
    assert_same_in_pieces, file, seed, fractions
):
    dice, at = random.Random(seed), minute("10:00") * 60_000
    pool = [record for story in STORIES if story.values[0] is file for record in story.values[1]]
    records = [codex_meta()] if file is codex_file else []
    for record in dice.choices(pool, k=40):
        at += dice.choice([-70_000, 0, 900, 20_000, 70_000, 400_000, 900_000])
        moved = re.sub(r'"timestamp": "[^"]*"', f'"timestamp": "{format_instant(at)}"', json.dumps(record))
        elsewhere = {
            "cwd": dice.choice(["/work/api", "/work/api/src", "/work/web"]),
            "gitBranch": dice.choice("ab"),
        }
        records.append(json.loads(moved) | elsewhere)
    assert_same_in_pieces(file(), encode(*records), fractions)


def test_the_generated_corpus_gives_its_known_totals(cli, home, clock):
    script = Path(__file__).parents[2] / "scripts/make_corpus.py"
    known = json.loads(subprocess.check_output([sys.executable, script, home, "--megabytes=12", "--days=3"]))
    clock.now = system_clock()
    totals = cli("report", "--json").json["totals"]
    assert known["running_minutes"] > 50
    # The generator doesn't work focus out.
    assert totals.pop("focus_minutes") > 0
    assert totals == {name: known.get(name, 0) for name in totals}


def test_a_branch_that_the_user_set_outlasts_a_second_reading_but_not_new_work(api, cli):
    append(claude_file("s"), user("10:00", gitBranch="login"))
    cli("sync")
    api.patch("/sessions/s", json={"branch": "mine"}).raise_for_status()
    cli("sync", "--full")
    assert api.get("/sessions/s").json()["branch"] == "mine"
    append(claude_file("s"), user("10:05", gitBranch="logout"))
    cli("sync", "--full")
    assert api.get("/sessions/s").json()["branch"] == "logout"


async def test_a_server_reads_the_newest_first_and_a_subagent_after_its_parent(ledger):
    files = {
        claude_file("a-old"): "2026-10-01T10:00Z",
        claude_file("b-parent"): "2026-11-01T10:00Z",
        claude_file("b-parent/subagents/agent-1"): "10:00",
        claude_file("c-new"): "11:00",
    }
    for path, time in files.items():
        append(path, user(time, sessionId="b-parent", cwd="/work/" + path.stem))
        os.utime(path, (minute(time) * 60,) * 2)
    await Syncer(ledger.real, ledger.settings, ledger.clock, follows=True).run()
    in_order = select(tables.sessions.c.id, tables.sessions.c.cwd).order_by(tables.sessions.c.key)
    stored = await ledger.store.read(lambda connection: connection.execute(in_order).all())
    assert stored == [(name, f"/work/{name}") for name in ("c-new", "b-parent", "a-old")]


async def test_an_older_file_of_a_session_that_is_read_later_changes_neither_its_title_nor_its_branch(ledger):
    for name, time in {"new": "10:00", "old": "2026-12-10T10:00Z"}.items():
        at = minute(time) * 60_000
        work = WorkInContext("api", "/work/api", name, False, [(at, at, 1)])
        report = SessionReport(
            "s", "gemini", 1, branch=name, title=Title(name, TitleRank.GENERATED), work=[work]
        )
        await ledger.real.deliver(Delivery("laptop", "me", [report]))
    session = await ledger.session("s")
    assert (session.title, session.branch) == ("new", "new")
