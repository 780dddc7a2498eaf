"""The product in real processes, with one behaviour of another system patched in."""

import json
import os
import subprocess
import textwrap

import pytest

from tests.support.server import COMMAND

_BEFORE = pytest.param("before", marks=pytest.mark.xfail(raises=AssertionError, strict=True))


@pytest.fixture(params=["now", _BEFORE])
def simulate(request, tmp_path, monkeypatch):
    """Give it code that every Python process then runs first. Each test must fail on the second release."""
    folders = [str(tmp_path)]
    if request.param == "before":
        folders.append(request.getfixturevalue("second_release"))
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(folders))

    def patch_in(code=""):
        (tmp_path / "sitecustomize.py").write_text("import os, sys\n" + textwrap.dedent(code))

    return patch_in


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setenv("MINUTEBOOK_RETENTION_DAYS", "0")

    def run(*arguments, exits=0):
        done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8")
        assert done.returncode == exits, done.stderr
        done.json = json.loads(done.stdout) if "--json" in arguments else None
        return done

    return run
