"""A real code-server, and the real WakaTime 13.1 client. `scripts/check-agents` installs both."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from minutebook.common.clock import system_clock
from tests.support.browser import chromium
from tests.support.editors import BULK, focus_by_project
from tests.support.repositories import repository
from tests.support.server import eventually, running_server, unused_url


@pytest.fixture
def editors():
    if "REAL_AGENTS" not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("Run the real editors through scripts/check-agents.")
    return Path(os.environ["REAL_AGENTS"]).parents[1] / "editors"


@pytest.fixture
def project(home):
    folder = repository(home / "api", "https://example.invalid/acme/api.git")
    (folder / "notes.txt").write_text("")
    return folder


@contextmanager
def code_server(programs, home):
    url = unused_url()
    flags = ["--auth=none", "--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"]
    command = [programs / "code-server", f"--bind-addr={url.removeprefix('http://')}", *flags]
    environment = {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin"}

    def answers():
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/healthz").is_success

    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(answers, 60)
            yield url
        finally:
            process.terminate()


def test_a_save_in_code_server_shows_on_the_timeline(editors, project, home, settings):
    with (
        running_server(settings, system_clock, syncs=True, editors=True) as api,
        code_server(editors / "code-server/bin", home) as url,
        chromium(home) as browser,
    ):
        page = browser.new_page()
        page.goto(f"{url}/?folder={project}")
        page.get_by_role("treeitem", name="notes.txt").dblclick(timeout=90_000)
        page.locator(".editor-instance .view-lines").click()

        def is_saved_with_a_history():
            page.keyboard.type("Hello", delay=50)
            page.keyboard.press("Control+s")
            page.wait_for_timeout(3000)
            return any(home.glob(".local/share/code-server/User/History/*/entries.json"))

        # A window that is still starting saves the file, but keeps no history of that.
        eventually(is_saved_with_a_history, 60)
        eventually(lambda: focus_by_project(api).get("acme/api"), 30)
        page.goto(f"{api.url}/?view=timeline")
        expect(page.locator(".track .editor")).to_have_count(1)


def test_wakatimes_client_posts_with_an_editors_key(editors, project, home, settings):
    with running_server(settings, system_clock, token="admins-secret") as api:
        key = api.post("/tokens", json={"person": "me", "role": "editor"}).json()["token"]
        # This release takes a key only without its prefix, and wants the whole address.
        (home / ".wakatime.cfg").write_text(
            f"[settings]\napi_url = {api.url}{BULK}\napi_key = {key.removeprefix('waka_')}\n"
        )
        for ago in (300, 0):
            command = [
                editors / "python/bin/wakatime",
                "--entity",
                project / "notes.txt",
                "--time",
                str(time.time() - ago),
            ]
            subprocess.run(command, env={"HOME": str(home)}, check=True)
        assert focus_by_project(api, days=2) == {"acme/api": 6}
