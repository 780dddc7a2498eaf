"""Run the commands that the docs show as `$ minutebook …`, and compare what they print.

A page's commands run in order, on the work in `support/example.py`. A comment before a block, such as
`<!-- scene: in August -->`, names what happens meanwhile. `UPDATE_DOCS=1` writes the output into the pages.
"""

import os
import re
import shlex
import textwrap
from pathlib import Path

import pytest

from minutebook.common.clock import HOUR, format_instant
from minutebook.config import paths
from tests.support import example
from tests.support.needs import only_on_linux
from tests.support.transcripts import append

pytestmark = only_on_linux

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:<!-- scene: (.*) -->\n)?```console\n((?s:.*?))```")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


class Reader:
    """Somebody who follows a page. Each scene is a method."""

    def __init__(self, cli, serve, clock, monkeypatch):
        self.cli, self.serve, self.clock, self.setenv = cli, serve, clock, monkeypatch.setenv
        self.api = None
        self.printed = ""

    def follow(self, block):
        if block[1]:
            getattr(self, block[1].lower().replace(" ", "_"))()
        commands = re.findall(r"^\$ (.*)", block[2], re.MULTILINE)
        shown = "".join(f"$ {command}\n{self.run(command)}" for command in commands)
        return block[0].replace(block[2], shown)

    def run(self, command):
        words, _, file = command.removeprefix("uv run ").partition(" > ")
        program, *arguments = shlex.split(words)
        assert program == "minutebook"
        result = self.cli(*arguments, exits=None)
        assert result.exit_code != 2, result.output
        text = result.stderr if file else result.output
        self.printed += text
        text = re.sub(r"mb_[0-9a-f]{64}", "mb_…", text).replace(str(Path.home()), "~")
        text = text.replace(os.environ["MINUTEBOOK_DATABASE"], "minutebook.db")
        text = text.replace(self.api.url, "https://minutebook.example.com") if self.api else text
        # A terminal wraps a long warning by itself.
        return "".join(textwrap.fill(line, 100) + "\n" for line in text.splitlines())

    def synced(self):
        self.cli("sync")

    def in_august(self):
        self.synced()
        self.clock.advance(days=230)
        self.cli("sweep")

    def with_an_open_bill(self):
        self.cli("client", "set", "Acme", "--project", "acme/*", "--rate", 100, "--currency", "EUR")
        self.setenv("MINUTEBOOK_RETENTION_DAYS", "0")
        self.synced()
        self.setenv("MINUTEBOOK_RETENTION_DAYS", "180")

    def late_work(self):
        example.write_session(
            "late", "2026-11-20T09:00Z", "acme/api", "ACME-15-refunds", "Test refunds", 40, 45
        )

    def agents_at_work(self):
        self.synced()
        self.api = self.serve()
        self.setenv("MINUTEBOOK_URL", self.api.url)
        acme, beta = (row["sessionId"] for row in self.cli("sessions", "--json").json["sessions"][1::-1])
        self._hook(beta, "UserPromptSubmit")
        self.clock.advance(minutes=10)
        self._hook(acme, "PermissionRequest")
        self.clock.advance(minutes=2)

    def _hook(self, session_id, event):
        body = {"session_id": session_id, "hook_event_name": event, "cwd": "/", "tool_name": "Edit"}
        self.api.post("/hooks/claude", json=body).raise_for_status()

    def with_limits(self):
        limits = [
            {
                "window_minutes": minutes,
                "used_percent": used,
                "resets_at": format_instant(self.clock.now + left),
            }
            for minutes, used, left in ((300, 85, HOUR), (10080, 31, 76 * HOUR))
        ]
        self.api.post("/limits", json={"limits": [{"agent": "claude", **each} for each in limits]})

    def as_the_admin(self):
        self.api = self.api or self.serve(token="the-admins-token", machine="server")
        self._connect("the-admins-token", "shared_projects = []")

    def as_ana(self):
        self._connect(re.findall(r"mb_[0-9a-f]{64}", self.printed)[-1], 'shared_projects = ["acme/*"]')

    def _connect(self, token, more):
        paths.config_file().unlink(missing_ok=True)
        append(
            paths.config_file(),
            f'url = "{self.api.url}"\ntoken = "{token}"\nuse_server = true\n{more}'.encode(),
        )
        self.setenv("MINUTEBOOK_DATABASE", str(paths.default_database()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_its_commands_print_what_it_shows(page, cli, serve, clock, monkeypatch, home):
    monkeypatch.chdir(home)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("MINUTEBOOK_MACHINE", "laptop")
    example.write_transcripts()
    text = page.read_text(encoding="utf-8")
    followed = BLOCK.sub(Reader(cli, serve, clock, monkeypatch).follow, text)
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(followed, encoding="utf-8")
    assert followed == page.read_text(encoding="utf-8")
