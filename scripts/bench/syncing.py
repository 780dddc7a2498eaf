"""Commands that read transcripts."""

import json
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from subprocess import DEVNULL, PIPE

from scripts.bench.tools import AGENTSVIEW, Folder, in_turns, show_times, timed
from scripts.harness import MINUTEBOOK, Sandbox


def cold(folder: Folder) -> None:
    for megabytes in (2000, 500):
        home, totals = folder.corpus(megabytes)
        with Sandbox(home, **AGENTSVIEW) as box:
            ours = partial(_from_nothing, box, ".local", MINUTEBOOK, "sync")
            if megabytes == 2000:
                peer, rounds = "ccusage", 11
                theirs = partial(timed, box.run, folder.peer(peer), "blocks", "--offline")
            else:
                peer, rounds = "agentsview", 5
                theirs = partial(_from_nothing, box, ".agentsview", folder.peer(peer), "sync", "--full")
            ours()  # fills the page cache
            own_time, their_time = in_turns(rounds, ours, theirs)
            show_times(f"Cold sync, {megabytes} MB", own_time, peer, their_time)
            _check(box, totals)
            stores = {"store": box.database, "agentsview's": box.home / ".agentsview/sessions.db"}
            for name, path in stores.items():
                if path.exists():
                    print(f"  {name} {path.stat().st_size / 1e6:.1f} MB")
            shutil.rmtree(box.home / ".local")
            box.run("time", "-f", "%M", "-o", "peak", MINUTEBOOK, "sync")
            print(f"  largest process {int((box.home / 'peak').read_text()) * 1024 / 1e6:.0f} MB")


def report(folder: Folder) -> None:
    home, totals = folder.corpus(500)
    with Sandbox(home) as box:
        _check(box, totals)
        week, everything, theirs = in_turns(
            21,
            partial(timed, box.run, MINUTEBOOK, "report"),
            partial(timed, box.run, MINUTEBOOK, "report", "--days", "100"),
            partial(timed, box.run, folder.peer("ccusage"), "blocks", "--offline"),
        )
        with box.serve():
            _check(box, totals)
            served, beside = in_turns(
                21,
                partial(timed, box.run, MINUTEBOOK, "report"),
                partial(timed, box.run, folder.peer("ccusage"), "blocks", "--offline"),
            )
    show_times("report, with a server running", served, "ccusage", beside)
    show_times("report, nothing changed", week, "ccusage", theirs)
    show_times("report --days 100, nothing changed", everything, "ccusage", theirs)


def usage(folder: Folder) -> None:
    home, totals = folder.corpus(500)
    ccusage = folder.peer("ccusage"), "claude", "daily", "--offline"
    since = f"{datetime.now(UTC) - timedelta(29):%Y%m%d}"
    with Sandbox(home) as box:
        _check(box, totals)
        own = json.loads(box.run(MINUTEBOOK, "usage", "--days", "100", "--json"))["totals"]
        their = json.loads(box.run(*ccusage, "--json"))["totals"]
        assert own["input_tokens"] == their["inputTokens"]
        assert own["cache_read_tokens"] == their["cacheReadTokens"]
        assert own["output_tokens"] == their["outputTokens"]
        print(f"The same tokens as ccusage, for ${own['cost_usd']} against ${their['totalCost']:.6f}")
        measures = (
            partial(timed, box.run, MINUTEBOOK, "usage", "--days", "30", "--by", "day"),
            partial(timed, box.run, *ccusage, "--since", since),
        )
        ours, theirs = in_turns(21, *measures)
        show_times("usage for a month, nothing changed", ours, "ccusage", theirs)
        with box.serve():
            _check(box, totals)
            ours, theirs = in_turns(21, *measures)
        show_times("usage for a month, with a server running", ours, "ccusage", theirs)


def first_report(folder: Folder) -> None:
    def until_it_prints() -> float:
        shutil.rmtree(box.home / ".local", ignore_errors=True)
        started = time.perf_counter()
        with subprocess.Popen(
            [MINUTEBOOK, "report"], env=box.environment, stdout=PIPE, stderr=DEVNULL
        ) as run:
            early = run.stdout.readline()
            took = time.perf_counter() - started
            early += run.stdout.read()
        assert early == box.run(MINUTEBOOK, "report")
        return took

    home, totals = folder.corpus(2000)
    with Sandbox(home) as box:
        ccusage = partial(timed, box.run, folder.peer("ccusage"), "blocks", "--offline")
        ours, theirs = in_turns(7, until_it_prints, ccusage)
        _check(box, totals)
    show_times("A first report of 2 GB, until it prints", ours, "ccusage", theirs)


def _from_nothing(box: Sandbox, store: str, *command: str) -> float:
    shutil.rmtree(box.home / store, ignore_errors=True)
    return timed(box.run, *command)


def _check(box: Sandbox, expected: dict[str, int]) -> None:
    found = json.loads(box.run(MINUTEBOOK, "report", "--days", "100", "--json"))["totals"]
    found |= json.loads(box.run(MINUTEBOOK, "usage", "--days", "100", "--json"))["totals"]
    if any(found[name] != expected[name] for name in found.keys() & expected.keys()):
        raise SystemExit(f"The totals are {found}, and should be {expected}.")
