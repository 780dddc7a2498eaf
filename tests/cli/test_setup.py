import tomllib

import pytest

from minutebook.config import paths
from tests.support.needs import only_on_linux
from tests.support.transcripts import append

pytestmark = only_on_linux

THEIRS = "# Mine\ngap_minutes = 20  # for lunch\n\n[clients.Acme]\nprojects = ['acme/*']\n"


@pytest.fixture(autouse=True)
def machine(home, monkeypatch):
    (home / ".claude").mkdir()
    (home / "systemctl").write_text("#!/bin/sh\n")
    (home / "systemctl").chmod(0o700)
    monkeypatch.setenv("PATH", str(home))
    append(paths.config_file(), THEIRS.encode())


def states(result):
    return [step["state"] for step in result.json["steps"]]


def test_it_does_all_keeps_the_comments_and_is_safe_to_run_again(cli, home):
    assert states(cli("setup", "--yes", "--json")) == ["done"] * 4
    text = paths.config_file().read_text()
    assert tomllib.loads(text) == tomllib.loads(THEIRS) | {"notify": ["desktop://"]}
    assert THEIRS in text
    hooks = (home / ".claude/settings.json").read_text()
    assert "hook claude" in hooks
    assert states(cli("setup", "--yes", "--json")) == ["already", "done", "done", "already"]
    assert (paths.config_file().read_text(), (home / ".claude/settings.json").read_text()) == (text, hooks)


def test_it_does_only_what_was_agreed_to(cli, home):
    cli("setup", input="y\nn\nn\nn\n")
    assert tomllib.loads(paths.config_file().read_text()) == tomllib.loads(THEIRS) | {
        "notify": ["desktop://"]
    }
    assert not (home / ".claude/settings.json").exists()


def test_a_step_that_fails_holds_no_other_up(cli, home):
    (home / ".claude/settings.json").write_text("{")
    assert states(cli("setup", "--yes", "--json", exits=1)) == ["done", "failed", "failed", "done"]
