"""Measure Minutebook beside its peers. `docs/performance.md` has the methods."""

import argparse
import os
import socket
import subprocess
import sys
from pathlib import Path

from scripts.bench import (
    agents,
    company,
    cursor,
    editors,
    everything,
    paging,
    retention,
    searching,
    serving,
    stress,
    syncing,
    team,
    years,
)
from scripts.bench.tools import Folder
from tests.support import postgresql

BENCHMARKS = {
    "sync": syncing.cold,
    "report": syncing.report,
    "usage": syncing.usage,
    "first": syncing.first_report,
    "everything": everything.in_two_stores,
    "history": serving.history,
    "posts": serving.posts,
    "live": serving.live_state,
    "pages": paging.beside_qwen,
    "million": paging.million,
    "search": searching.among_100_000,
    "team": team.of_each_size,
    "years": years.ten_times,
    "company": company.up_to_1000,
    "frozen": stress.in_three_years,
    "stress": stress.all_kinds,
    "retention": retention.of_ten_people,
    "agents": agents.all_kinds,
    "editors": editors.with_history,
    "cursor": cursor.with_500_megabytes,
}
# These run no peer. Under `scripts/with-postgresql`, they measure that database.
ON_BOTH_DATABASES = {"search", "team", "years", "company", "frozen"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where install-peers put them; corpora are kept there too")
    parser.add_argument("names", nargs="*", metavar="name", help=f"{', '.join(BENCHMARKS)}; all by default")
    options = parser.parse_args()
    if unknown := set(options.names) - BENCHMARKS.keys():
        parser.error(f"there is no benchmark {unknown.pop()}")
    if postgresql.SERVER and not set(options.names or BENCHMARKS) <= ON_BOTH_DATABASES:
        parser.error(f"on PostgreSQL, name some of {', '.join(sorted(ON_BOTH_DATABASES))}")
    if not postgresql.SERVER:
        _keep_to_loopback()
    subprocess.run([sys.executable, "-m", "compileall", "-q", Path(__file__).parents[2] / "app"], check=True)
    for name in options.names or BENCHMARKS:
        BENCHMARKS[name](Folder(options.folder.absolute()))


def _keep_to_loopback() -> None:
    """Go on in a namespace where no peer can reach out. Whatever is left running ends with this process."""
    if os.getpid() != 1:
        isolated = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
        os.execvp("unshare", [*isolated, sys.executable, "-m", "scripts.bench", *sys.argv[1:]])
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SystemExit("The network namespace has more than loopback.")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


main()
