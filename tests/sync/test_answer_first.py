"""A first run prints before it has read older files, and its figures are those of a whole sync."""

import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from minutebook.common.clock import parse_instant, system_clock
from minutebook.sync.syncer import Syncer
from tests.support.editors import save
from tests.support.transcripts import append, assistant, claude_file, user

COMMANDS = [("report",), ("summary",), ("usage", "--by", "session")]


def date_by_last_record(home):
    """Give each file the time of its last record, as an agent leaves it. Returns the days that have any."""
    days = set()
    for file in (path for path in home.rglob("*.json*") if path.is_file()):
        if stamps := re.findall(rb"20\d\d-\d\d-\d\dT[\d:.]+Z", file.read_bytes()):
            last = max(parse_instant(stamp.decode()) for stamp in stamps) / 1000
            os.utime(file, (last, last))
            days.add(datetime.fromtimestamp(last, UTC).date())
    return sorted(days)


@pytest.fixture
def put_off(monkeypatch):
    """Counts the times that a command has read older files after it printed."""
    times = []
    read_the_rest = Syncer.read_the_rest
    monkeypatch.setattr(Syncer, "read_the_rest", lambda *given: times.append(1) or read_the_rest(*given))
    return times


@pytest.fixture
def compare(cli, tmp_path):
    def run(*words):
        store = "--database", tmp_path / f"{len(list(tmp_path.iterdir()))}.db"
        early = cli(*words, "--json", *store).json
        assert cli("sync", "--json", *store).json["files"] == 0
        assert early == cli(*words, "--json", *store).json
        return early

    return run


@pytest.mark.parametrize("command", COMMANDS)
def test_on_the_recordings(recorded_home, compare, put_off, command):
    days = date_by_last_record(recorded_home)
    for day in days:
        compare(*command, "--from", day, "--to", day)
    compare(*command, "--from", days[-1] + timedelta(3), "--to", days[-1] + timedelta(3))
    assert put_off


@pytest.mark.slow
@pytest.mark.parametrize("command", COMMANDS)
def test_on_the_generated_corpus(home, clock, compare, put_off, command):
    clock.now = system_clock()
    script = Path(__file__).parents[2] / "scripts/make_corpus.py"
    subprocess.run(
        [sys.executable, script, home, "--megabytes=30", "--days=30"], check=True, capture_output=True
    )
    assert any(compare(*command, "--days", 10).values())
    assert put_off


def test_a_subagents_older_parent_is_read_first(home, compare, put_off):
    append(claude_file("the-parent"), user("2026-12-01T10:00Z", cwd="/work/parent"))
    subagent = claude_file("the-parent").with_suffix("") / "subagents/agent-1.jsonl"
    append(subagent, assistant("10:00", isSidechain=True, sessionId="the-parent", cwd=None))
    append(claude_file("unrelated"), user("2026-12-02T10:00Z"))
    date_by_last_record(home)
    assert [entry["project"] for entry in compare("report")["entries"]] == ["/work/parent"]
    assert put_off


def test_a_save_counts_in_a_folder_that_only_an_older_session_makes_a_project(home, tmp_path, compare):
    folder = tmp_path / "notes"
    folder.mkdir()
    append(claude_file(), user("2026-12-01T10:00Z", cwd=str(folder)))
    date_by_last_record(home)
    save(folder / "todo.md", "10:00", "10:05")
    assert compare("report")["totals"]["focus_minutes"] > 0
