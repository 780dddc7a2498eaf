"""A turn that an agent host reports: its start, its waits for the user, and its end."""

import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, suppress
from typing import Generic, Self, TypeVar

from minutebook.calls.describing import AsyncCaller, Steps, SyncCaller
from minutebook.calls.live import ServerCalls
from minutebook.errors import MinutebookError
from minutebook.protocol import Outcome, PromptResult, Status

C = TypeVar("C")


class _Reports(Generic[C]):
    """What a turn says to the server. `Turn` and `AsyncTurn` only send that."""

    def __init__(self, client: C, session_id: str, prompt_id: str | None) -> None:
        self.client = client
        self.session_id = session_id
        self.prompt_id = prompt_id or str(uuid.uuid4())
        self.result: PromptResult | None = None

    def _start(self, deadline_ms: int | None) -> Steps[PromptResult]:
        return ServerCalls.report_prompt.steps(self.session_id, self.prompt_id, "running", deadline_ms)

    def _finish(self, outcome: Outcome) -> Steps[PromptResult]:
        if self.result is None:
            self.result = yield from ServerCalls.report_prompt.steps(self.session_id, self.prompt_id, outcome)
        return self.result

    def _fail(self, error: BaseException) -> Steps[PromptResult]:
        return self._finish("error" if isinstance(error, Exception) else "cancelled")

    def _wait(self, question: bool) -> Steps[Status]:
        return ServerCalls.report_waiting.steps(self.session_id, permission=not question, question=question)

    def _go_on(self) -> Steps[Status]:
        return ServerCalls.report_waiting.steps(self.session_id)


def _quietly() -> AbstractContextManager[None]:
    """A failure to report must not hide the caller's own."""
    return suppress(MinutebookError)


class Turn(_Reports[SyncCaller]):
    """A running turn, as `Client.turn` gives it. `result` is set once it has ended."""

    @contextmanager
    def running(self, deadline_ms: int | None) -> Iterator[Self]:
        self.client.run(self._start(deadline_ms))
        try:
            yield self
        except BaseException as error:
            with _quietly():
                self.client.run(self._fail(error))
            raise
        self.finish("completed")

    def finish(self, outcome: Outcome) -> PromptResult:
        """Report the turn's end. The first outcome stands."""
        return self.client.run(self._finish(outcome))

    @contextmanager
    def waiting(self, *, question: bool = False) -> Iterator[None]:
        """Show the session as waiting for the user's permission, or for an answer."""
        self.client.run(self._wait(question))
        try:
            yield
        finally:
            with _quietly():
                self.client.run(self._go_on())


class AsyncTurn(_Reports[AsyncCaller]):
    """A running turn, as `AsyncClient.turn` gives it. `result` is set once it has ended."""

    @asynccontextmanager
    async def running(self, deadline_ms: int | None) -> AsyncIterator[Self]:
        await self.client.run(self._start(deadline_ms))
        try:
            yield self
        except BaseException as error:
            with _quietly():
                await self.client.run(self._fail(error))
            raise
        await self.finish("completed")

    async def finish(self, outcome: Outcome) -> PromptResult:
        """Report the turn's end. The first outcome stands."""
        return await self.client.run(self._finish(outcome))

    @asynccontextmanager
    async def waiting(self, *, question: bool = False) -> AsyncIterator[None]:
        """Show the session as waiting for the user's permission, or for an answer."""
        await self.client.run(self._wait(question))
        try:
            yield
        finally:
            with _quietly():
                await self.client.run(self._go_on())
