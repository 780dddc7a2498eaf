"""A local backend for code that isn't async. Each call runs to its end, as the typed client's do."""

import asyncio
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from minutebook.common.clock import Clock
from minutebook.config.settings import Settings
from minutebook.protocol import CatalogRow
from minutebook.store.db.database import Store

# Each is imported only if those before it lack the method. All of billing would add a tenth to `report`.
_GROUPS = {
    "reports": "ReportMethods",
    "usage": "UsageMethods",
    "local": "LocalBackend",
}


class Blocking:
    def __init__(self, store: Store, settings: Settings, clock: Clock, runner: asyncio.Runner) -> None:
        self._context = store, settings, clock
        self._runner = runner

    def __getattr__(self, name: str) -> Any:
        groups = (
            getattr(import_module(f"minutebook.backend.{module}"), kind) for module, kind in _GROUPS.items()
        )
        method = getattr(next(group for group in groups if hasattr(group, name))(*self._context), name)
        return lambda *arguments, **keywords: self._runner.run(method(*arguments, **keywords))

    def sessions(self, workspace: str, *, size: int, **asked: Any) -> Iterator[CatalogRow]:
        page = self.catalog_page(workspace, size, **asked)
        yield from page.sessions
        while page.next_cursor:
            page = self.catalog_page(workspace, size, page.next_cursor, **asked)
            yield from page.sessions
