"""What a day's work is called on a bill. The client reads this, so it names no folder and no other client."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from textwrap import shorten

from minutebook.billing.clients import Clients
from minutebook.store.books import SessionLabel
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.work import Work

_LONGEST = 250
_NAMELESS = "Development"
_TELL_NOTHING = frozenset({"", "main", "master", "trunk", "develop", "HEAD"})
_FOLDERS_OF_A_PATH = re.compile(r"(?<![\w:/.])(~|[A-Za-z]:)?[/\\]([^\s/\\]+[/\\])+")


class Descriptions:
    def __init__(
        self, clients: Clients, labels: Mapping[str, SessionLabel], notes: Iterable[CorrectionRow]
    ) -> None:
        self._clients = clients
        self._labels = labels
        self._notes = {(each.client, each.date, each.person): each for each in notes}

    def title(self, session_id: str) -> str | None:
        label = self._labels.get(session_id)
        return label.title if label else None

    def note(self, client: str, day: date, person: str) -> str | None:
        """The latest that the user has written."""
        notes = filter(None, (self._notes.get((client, day, whose)) for whose in (None, person)))
        latest = max(notes, key=lambda each: each.id, default=None)
        return latest.note if latest else None

    def made_from(self, work: Sequence[Work], client: str) -> str:
        """`work` is that day's, with what matters most first."""
        notes = [each.note for each in work if each.note]
        own = [each for each in work if each.added_by is None and each.moved != "part"]
        titles = [self.title(each.session_id) for each in own if self._is_about(each, client)]
        names = dict.fromkeys(_FOLDERS_OF_A_PATH.sub("", each) for each in (*titles, *notes) if each)
        branches = ", ".join(dict.fromkeys(each.branch for each in own if each.branch not in _TELL_NOTHING))
        text = "; ".join(names) or _NAMELESS
        text = f"{text} ({branches})" if branches else text
        # A title in a script without spaces is one long word.
        return shorten(text, _LONGEST, placeholder=" …") if " " in text[:_LONGEST] else text[:_LONGEST]

    def _is_about(self, work: Work, client: str) -> bool:
        """A session that began with another client has that one's business as its title."""
        label = self._labels.get(work.session_id)
        if label is None:
            return False
        began_with = self._clients.client_of(label.project)
        return work.moved == "whole" or began_with in (None, client)
