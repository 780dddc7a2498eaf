"""A real process under an agent's name, which runs the real hook and real children when it is told to."""

import json
import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.server import eventually

# The hook gives up after a second, and a machine that is busy with other tests may need longer.
PATIENT = [
    sys.executable,
    "-c",
    "from minutebook.hook import send; send.TIMEOUT = 15; import minutebook.__main__ as m; m.main()",
]

_SCRIPT = """
import json, subprocess, sys
for line in sys.stdin:
    command, payload = json.loads(line)
    if payload:
        subprocess.run(command, shell=True, input=payload.encode())
        print(flush=True)
    else:
        print(subprocess.Popen(["sh", "-c", command], stdin=subprocess.DEVNULL).pid, flush=True)
"""


class StandIn:
    def __init__(self, agent, *arguments, session="s1", program=None, **environment):
        self.agent = agent
        self.session = session
        script = Path.home() / "bin" / (program or agent)
        script.parent.mkdir(exist_ok=True)
        script.write_text(_SCRIPT)
        self.hook_command = shlex.join([*PATIENT, "hook", agent])
        self.process = subprocess.Popen(
            [sys.executable, script, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
            start_new_session=True,
        )

    def hook(self, *events, **fields):
        for event in events:
            payload = {"session_id": self.session, "cwd": "/work/api", "hook_event_name": event, **fields}
            # With a second command, the shell stays between the agent and its hook.
            self._ask(f"{self.hook_command}; true", json.dumps(payload))
        return self

    def asks(self):
        """It starts a turn, and asks for permission to run a command."""
        if self.agent == "gemini":
            self.hook("BeforeAgent")
            return self.hook("Notification", notification_type="ToolPermission", details={"type": "exec"})
        tool = "run_shell_command" if self.agent == "qwen" else "Bash"
        return self.hook("UserPromptSubmit", turn_id="t1").hook(
            "PermissionRequest", turn_id="t1", tool_name=tool
        )

    def start_child(self, variables=""):
        pid = int(self._ask(f"{variables} exec sleep 600", None))
        process = psutil.Process(pid)
        eventually(lambda: process.name() == "sleep")
        return process

    def kill(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with self.process:
            pass

    def _ask(self, command, payload):
        print(json.dumps([command, payload]), file=self.process.stdin, flush=True)
        return self.process.stdout.readline()
