"""Which of a file's summaries is its own.

Older releases write summaries of other sessions into a transcript. One is the file's own if the record that
it names as its leaf is there too, before it or after. Few files have any, so they get a second pass.
"""

from minutebook.agents.base.lines import LineReader
from minutebook.agents.base.state import Thread
from minutebook.agents.claude.records import decode_details


class SummaryReader(LineReader[Thread]):
    state_type = Thread

    def begin(self) -> None:
        self._uuids: set[str | None] = set()
        self._summaries: list[tuple[str | None, str]] = []

    def take(self, line: bytes) -> None:
        record = decode_details(line)
        if record.uuid:
            self._uuids.add(record.uuid)
        elif record.summary:
            self._summaries.append((record.leaf_uuid, record.summary))

    def own(self) -> list[str]:
        return [text for leaf, text in self._summaries if leaf is None or leaf in self._uuids]

    def foreign(self) -> list[tuple[str, str]]:
        """The summaries that may be other files', each with its leaf, which may still be written."""
        return [(leaf, text) for leaf, text in self._summaries if leaf and leaf not in self._uuids]
