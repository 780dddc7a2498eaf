"""What a large history of saves costs a report with nothing new, and an idle server."""

import json
from functools import partial

from minutebook.common.clock import MINUTE, system_clock
from scripts.bench.agents import idle_share
from scripts.bench.tools import Folder, in_turns, timed
from scripts.harness import MINUTEBOOK, Sandbox

_FILES = 30_000


def with_history(folder: Folder) -> None:
    home, _ = folder.corpus(500)
    with Sandbox(home) as box:
        _write_history(box)
        box.environment["MINUTEBOOK_EDITORS"] = "false"
        box.run(MINUTEBOOK, "sync")
        reading = partial(box.run, "env", "MINUTEBOOK_EDITORS=true", MINUTEBOOK)
        print(f"A first reading of {_FILES:,} files' saves: {timed(reading, 'sync'):.1f} s")
        off, on = in_turns(
            11, partial(timed, box.run, MINUTEBOOK, "report"), partial(timed, reading, "report")
        )
        print(f"report, nothing changed: {off * 1000:.0f} ms, and with editors {on * 1000:.0f} ms")
        box.environment["MINUTEBOOK_EDITORS"] = "true"
        with box.serve() as server:
            print(f"Idle with that history: {idle_share(server):.2%} of a core")


def _write_history(box: Sandbox) -> None:
    """Three saves of each file, in 20 repositories, over about 170 days."""
    now = system_clock()
    for number in range(_FILES):
        project = box.home / f"work/{number // 50 % 20}"
        (project / ".git").mkdir(parents=True, exist_ok=True)
        (project / ".git/HEAD").write_text("ref: refs/heads/main\n")
        entries = [{"id": "a.py", "timestamp": now - (number * 8 + ago) * MINUTE} for ago in (3, 2, 1)]
        resource = (project / f"src/{number % 40}/{number}.py").as_uri()
        own = box.home / f".config/Code/User/History/{number:x}"
        own.mkdir(parents=True)
        (own / "entries.json").write_text(json.dumps({"resource": resource, "entries": entries}))
