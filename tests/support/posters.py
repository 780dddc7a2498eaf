"""Clients that post one new minute at a time, and remember which posts were acknowledged."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx

from minutebook.common.clock import format_minute
from tests.support.clock import minute
from tests.support.server import eventually

FIRST = minute("2026-01-01T00:00Z")


class Poster:
    def __init__(self, api, session_id="posted"):
        body = {"id": session_id, "cwd": "/work/api", "created_at": format_minute(FIRST)}
        api.post("/sessions", json=body).raise_for_status()
        self.route, self.acknowledged, self.failures = f"/sessions/{session_id}/activity", set(), []
        self._minutes = itertools.count(FIRST)

    def post(self, api, count=1):
        times = [format_minute(next(self._minutes)) for _ in range(count)]
        answer = api.post(self.route, json={"events": [{"ts": time} for time in times]})
        if answer.is_success:
            self.acknowledged.update(times)
        return answer

    def stored(self, api):
        return set(api.get(self.route).json()["minutes"])

    def wait_for(self, more):
        goal = len(self.acknowledged) + more
        eventually(lambda: len(self.acknowledged) >= goal)

    @contextmanager
    def posting(self, *apis):
        """Keep posting to each, from a thread of its own."""
        stop = threading.Event()

        def run(api):
            try:
                while not stop.wait(0.005):
                    self.post(api).raise_for_status()
            except httpx.HTTPError as error:
                self.failures.append(error)

        with ThreadPoolExecutor(len(apis)) as pool:
            running = pool.map(run, apis)
            try:
                yield
            finally:
                stop.set()
                list(running)
