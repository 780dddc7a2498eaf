"""The backend on a store. A route calls it, and so does a command that doesn't go through a server."""

import asyncio
from collections.abc import Iterator
from typing import Any

from minutebook.backend.clients import ClientMethods
from minutebook.backend.corrections import CorrectionMethods
from minutebook.backend.imports import ImportMethods
from minutebook.backend.reports import ReportMethods
from minutebook.backend.sessions import SessionMethods
from minutebook.backend.statements import StatementMethods
from minutebook.backend.timesheets import TimesheetMethods
from minutebook.backend.tokens import TokenMethods
from minutebook.protocol import CatalogRow


class LocalBackend(
    ClientMethods,
    CorrectionMethods,
    ImportMethods,
    ReportMethods,
    SessionMethods,
    StatementMethods,
    TimesheetMethods,
    TokenMethods,
):
    """The typed client's methods, as coroutines on a store. Those of one name take and give the same."""


class Blocking:
    """A local backend for code that isn't async. Each call runs to its end, as the typed client's do."""

    def __init__(self, backend: LocalBackend, runner: asyncio.Runner) -> None:
        self._backend = backend
        self._runner = runner

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._backend, name)
        return lambda *arguments, **keywords: self._runner.run(method(*arguments, **keywords))

    def sessions(self, workspace: str, *, size: int, **asked: Any) -> Iterator[CatalogRow]:
        page = self.catalog_page(workspace, size, **asked)
        yield from page.sessions
        while page.next_cursor:
            page = self.catalog_page(workspace, size, page.next_cursor, **asked)
            yield from page.sessions
