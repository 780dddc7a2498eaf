"""The programs of `docs/guides/building.md`, run as they are printed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from minutebook.common.clock import system_clock
from tests.support.needs import need
from tests.support.posting import worked
from tests.support.server import connect, uvicorn_process

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
PAGE = (HERE.parents[1] / "docs/guides/building.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"Save (?:it|this) as `([\w.]+)`[^\n]*\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, program in FILES.items():
        (tmp_path / name).write_text(program, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


def printed(start):
    """The page's one line that begins so."""
    [line] = re.findall(f"^{re.escape(start)}.*", PAGE, re.MULTILINE)
    return line


def run(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_python_programs(api, clock, folder, monkeypatch):
    clock.now = system_clock()
    monkeypatch.setenv("MINUTEBOOK_URL", api.url)
    assert run("python post.py") == "3 new minutes\n"
    days = re.findall(r"\d{4}-\d\d-\d\d /work/api (\d)", run("python history.py"))
    assert sum(map(int, days)) == 3
    clock.now = system_clock()
    assert run("python turn.py") == "True\n"


def test_the_readmes_program(api, clock, folder, monkeypatch):
    readme = (HERE.parents[1] / "README.md").read_text(encoding="utf-8")
    (folder / "readme.py").write_text(re.findall(r"```python\n(.*?)```", readme, re.DOTALL)[0])
    clock.now = system_clock()
    monkeypatch.setenv("MINUTEBOOK_URL", api.url)
    assert run("python readme.py").endswith(" /work/api 1\n")


def test_the_crontab(serve, database, folder, monkeypatch):
    api = serve(retention_days=0)
    worked(api, "old", "2025-06-01T10:00Z")
    monkeypatch.setenv("MINUTEBOOK_DATABASE", database)
    run(printed("17 3").split(maxsplit=5)[-1])
    assert api.get("/sessions/old/activity").json()["minutes"] == []


def test_the_sidebar(api, folder, monkeypatch):
    need(shutil.which("node") and (HERE / "node_modules").is_dir(), "Node.js, and `npm ci` in tests/sdk")
    (folder / "node_modules").symlink_to(HERE / "node_modules")
    monkeypatch.setenv("MINUTEBOOK_URL", api.url)
    for number in range(101):
        api.post("/sessions", json={"id": f"s{number}", "cwd": "/work/api"})
    run(printed("npx openapi-typescript").replace("http://127.0.0.1:4180", api.url))
    run(printed("npx tsc"))

    with subprocess.Popen(printed("node ").split(), stdout=subprocess.PIPE, text=True) as sidebar:
        try:
            assert {sidebar.stdout.readline() for _ in range(101)} == {
                f"idle s{each}\n" for each in range(101)
            }
            api.post("/session", json={"sessionId": "new", "cwd": "/work/api"})
            api.put("/session/new/prompts/p", json={"state": "running"})
            assert "running new\n" in (sidebar.stdout.readline() for _ in range(1000))
        finally:
            sidebar.kill()

    # A bot's post needs only what the server needs, and its events have their fields.
    (folder / "bot.mts").write_text(
        'import type { components } from "./minutebook.js";\n'
        'type Post = components["schemas"]["Activity"];\n'
        'const post: Post = { events: [{ ts: "", by: "person", usage: { id: "r", model: "m" } }] };\n'
        "// @ts-expect-error\n"
        'const wrong: Post = { events: [{ ts: "", by: "robot" }] };\n'
    )
    run(printed("npx tsc").replace("sidebar", "bot"))


@pytest.mark.parametrize(("start", "path"), [("uvicorn --factory", ""), (None, "/activity")])
def test_the_apps(folder, start, path):
    arguments = printed(start).split()[1:] if start else ["host:app"]
    with uvicorn_process(*arguments) as url, connect(url) as client:
        assert client.get(f"{path}/sessions/history").json()["entries"] == []
        assert client.get("/hello").status_code == (200 if path else 404)
