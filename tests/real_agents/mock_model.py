"""A model on loopback. The newest marker in the user's text says what it does.

[run COMMAND]  call the shell tool, in a way that needs approval
[agent]        start a subagent that runs a command which needs none
[background]   the same, and end the turn meanwhile
[mcp TOOL]     call one of Minutebook's tools
[slow SECONDS] think for that long
[fail]         answer with an error
"""

import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.real_agents import wire

_MARKER = re.compile(r"\[(run|agent|background|mcp|slow|fail)(?: ([^\]]*))?\]")
_ERROR = {"type": "error", "error": {"type": "invalid_request_error", "code": 400, "message": "Mock failure"}}


class Task(NamedTuple):
    """`step` counts the model's replies since the marker, and `result` is the latest tool's."""

    verb: str = ""
    argument: str = ""
    step: int = 0
    result: str = ""


def _task(messages):
    step = 0
    result = ""
    for role, text in reversed(messages):
        if role == "model":
            step += 1
        elif role == "tool":
            result = result or text
        elif role == "user" and (found := _MARKER.findall(text)):
            return Task(*found[-1], step, result)
    return Task()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send({}, 404)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        api = next((api for path, api in wire.BY_PATH.items() if path in self.path), None)
        with suppress(ConnectionError):
            if "tokens" in self.path.lower():
                self._send({"input_tokens": wire.INPUT_TOKENS, "totalTokens": wire.INPUT_TOKENS})
            elif api:
                self._reply(api(body), streams=body.get("stream") or "stream" in self.path)
            else:
                self._send({}, 404)

    def _reply(self, request, streams):
        task = _task(request.messages) if request.has_tools else Task()
        time.sleep(int(task.argument) if task.verb == "slow" and not task.step else 0.5)
        if task.verb == "fail" and not task.step:
            return self._send(_ERROR, 400)
        call = self.server.choose_call(task)
        if not streams:
            return self._send(request.whole(call))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        for name, value in {
            "used-percent": 42,
            "window-minutes": 300,
            "reset-at": int(time.time()) + 3600,
        }.items():
            self.send_header(f"x-codex-primary-{name}", str(value))
        self.end_headers()
        for event in request.stream(call):
            name = f"event: {event['type']}\n" if "type" in event else ""
            data = event if isinstance(event, str) else json.dumps(event)
            self.wfile.write(f"{name}data: {data}\n\n".encode())
        return None

    def _send(self, answer, status=200):
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def mock_model(choose_call):
    """Yields its address. `choose_call` gives the tool call for a task, in one agent's terms, or None."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.choose_call = choose_call
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
