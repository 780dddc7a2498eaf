"""Commands that read transcripts."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from functools import partial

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
        ours, theirs = in_turns(
            21,
            partial(timed, box.run, MINUTEBOOK, "usage", "--days", "30", "--by", "day"),
            partial(timed, box.run, *ccusage, "--since", since),
        )
    show_times("usage for a month, nothing changed", ours, "ccusage", theirs)


def _from_nothing(box: Sandbox, store: str, *command: str) -> float:
    shutil.rmtree(box.home / store, ignore_errors=True)
    return timed(box.run, *command)


def _check(box: Sandbox, expected: dict[str, int]) -> None:
    found = json.loads(box.run(MINUTEBOOK, "report", "--days", "100", "--json"))["totals"]
    found |= json.loads(box.run(MINUTEBOOK, "usage", "--days", "100", "--json"))["totals"]
    if any(found[name] != expected[name] for name in found.keys() & expected.keys()):
        raise SystemExit(f"The totals are {found}, and should be {expected}.")
