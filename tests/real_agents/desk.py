"""One agent in a terminal, with a Minutebook server beside it, under a throwaway home."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from scripts.harness import MINUTEBOOK


class Desk:
    def __init__(self, driver, home, model_url):
        self.driver = driver
        self.home = home
        self.project = home / "work" / "api"
        self.project.mkdir(parents=True)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        node = Path(shutil.which("node")).parent
        installed = Path(os.environ["REAL_AGENTS"])
        if driver.program:
            (home.parent / driver.name).symlink_to(installed.parent / driver.program)
        self.environment = {
            "HOME": str(home),
            "PATH": f"{home.parent}:{installed}:{node}:/usr/bin:/bin",
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TZ": "UTC",
            **driver.prepare(home, self.project, model_url),
        }
        self.settings = home / ".config/minutebook/config.toml"
        self.settings.parent.mkdir(parents=True)
        self.settings.write_text(f'url = "{self.url}"\n')
        self._server = None
        self.run("git", "init", "-qb", "main")
        self.run("git", "remote", "add", "origin", "https://example.invalid/acme/api.git")

    def run(self, *command, check=True):
        done = subprocess.run(command, env=self.environment, cwd=self.project, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    # Minutebook

    def minutebook(self, *arguments):
        return self.run(MINUTEBOOK, *arguments)

    def install_hooks(self):
        if self.driver.asks:
            self.minutebook("hooks", "install", self.driver.name)

    def start_server(self):
        with (self.home / "server.log").open("a") as log:
            command = [MINUTEBOOK, "serve", "--port", str(self.port)]
            self._server = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        self.until(self._has_synced, "the server's first sync")

    def stop_server(self):
        self._server.terminate()
        self._server.wait()

    def get(self, path, **query):
        return httpx.get(self.url + path, params=query, verify=False, timeout=30).raise_for_status().json()

    def _has_synced(self):
        with suppress(httpx.TransportError):
            return not self.get("/health")["syncing"]

    def rows(self):
        return self.get("/workspaces/-/sessions", live=True)["sessions"]

    def state(self):
        return ", ".join(row["state"] for row in self.rows()) or "gone"

    def reaches(self, *states, within=15):
        self.until(lambda: self.state() in states, " or ".join(states), within)

    def stays(self, *states, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            assert self.state() in states, self.screen()
            time.sleep(0.25)

    def until(self, is_there, what, within=60):
        deadline = time.monotonic() + within
        while not (found := is_there()):
            assert time.monotonic() < deadline, f"Waited in vain for {what}.\n{self.screen()}"
            time.sleep(0.2)
        return found

    # The terminal

    def _tmux(self, *arguments, check=True):
        return self.run("tmux", "-S", self.home.parent / "tmux", *arguments, check=check)

    def open(self, command=None, *, has_new_hooks=True):
        self._tmux("new-session", "-d", "-x", "150", "-y", "50", command or self.driver.name)
        if has_new_hooks:
            self.driver.approve_hooks(self)
        self.sees("|".join(filter(None, [self.driver.ready, self.driver.asks])))
        # It draws its prompt before it listens.
        time.sleep(3)

    def screen(self):
        return re.sub(r"\n\s*\n", "\n", self._tmux("capture-pane", "-p", check=False))

    def sees(self, pattern):
        self.until(lambda: re.search(pattern, self.screen()), repr(pattern))

    def say(self, prompt):
        self._tmux("send-keys", "-l", prompt)
        self.sees(re.escape(prompt))
        self.press("Enter")

    def press(self, *keys):
        for key in keys:
            # The agents take keys that come fast for pasted text.
            time.sleep(1)
            self._tmux("send-keys", key)

    def interrupt(self):
        for key in self.driver.interrupt_keys:
            time.sleep(0.4)
            self._tmux("send-keys", key)

    def terminal(self):
        return psutil.Process(int(self._tmux("list-panes", "-F", "#{pane_pid}")))

    def kill(self):
        """The terminal's processes, but no daemon that has left its session."""
        top = self.terminal()
        family = [top, *top.children(recursive=True)]
        for process in family:
            with suppress(psutil.Error, ProcessLookupError):
                if "app-server" not in process.cmdline():
                    process.kill()
        self._tmux("kill-server", check=False)

    def clear_prompt(self):
        """Some agents put an interrupted prompt back."""
        self.press("C-e", "C-u")

    def processes(self):
        """All that were started with this desk's home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def files(self):
        """What the agent's settings say."""
        own = (
            path for path in self.home.rglob("*") if path.is_file() and "minutebook" not in path.parent.parts
        )
        return {path: path.read_bytes() for path in own}

    def close(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        if self._server:
            self._server.wait()
