"""`session_index.jsonl`, which names the sessions. The last name for each one counts."""

from functools import lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from minutebook.agents.base.lines import LineReader
from minutebook.agents.base.reader import Role
from minutebook.agents.base.state import Thread
from minutebook.common.values import TitleRank, storable
from minutebook.messages.delivery import Title

INDEX = "session_index.jsonl"


class _IndexLine(Struct):
    id: str
    thread_name: str | None = None


class IndexReader(LineReader[Thread]):
    state_type = Thread

    def take(self, line: bytes) -> None:
        named = msgspec.json.decode(line, type=_IndexLine)
        if named.thread_name:
            self.titles[named.id] = Title(storable(named.thread_name), TitleRank.GENERATED)


def title_in_index(root: Path, session_id: str) -> Title | None:
    index = root / INDEX
    try:
        return _titles(index, index.stat().st_mtime_ns).get(session_id)
    except OSError:
        return None  # reported when the index is read in its own right


@lru_cache(maxsize=1)
def _titles(index: Path, _mtime_ns: int) -> dict[str, Title]:
    reader = IndexReader(index, Role.TITLES)
    reader.read(None)
    return reader.titles
