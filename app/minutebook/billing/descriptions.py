"""What a day's work is called on a bill. The client reads this, so it names no folder and no other client."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from textwrap import shorten

from msgspec.structs import replace

from minutebook.billing.clients import Clients
from minutebook.store.billing.inputs import SessionLabel
from minutebook.timeline.corrections import CorrectionRow, apply
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet
from minutebook.timeline.work import Work

_LONGEST = 250
_NAMELESS = "Development"
_TELL_NOTHING = frozenset({"", "main", "master", "trunk", "develop", "HEAD"})
_FOLDERS_OF_A_PATH = re.compile(
    r"""
    (?<! [A-Za-z0-9_/\\.] )
    # A named root, or else a first folder. A web address or a `/command` has neither.
    (?: (?: file://[^\s/]* | ~\w* | \$\w+ | \$\{\w+\} | %\w+% | \.+ | [A-Za-z]: ) [/\\]
      | (?: / | /{3,} | \\\\? ) [A-Za-z0-9_.-]+ [/\\]
    )
    (?: [^\s/\\]* [/\\] )*
    """,
    re.VERBOSE,
)


def has_a_path(text: str) -> bool:
    return _FOLDERS_OF_A_PATH.search(text) is not None


def _without_folders(title: str) -> str | None:
    """The title without its paths' folders, or None if a path may go on past a space."""
    before, *after = _FOLDERS_OF_A_PATH.split(title)
    rest = "".join(after)
    return None if "/" in rest or "\\" in rest else before + rest


class Descriptions:
    def __init__(
        self, clients: Clients, labels: Mapping[str, SessionLabel], corrections: Sequence[CorrectionRow]
    ) -> None:
        self._clients = clients
        self._labels = labels
        notes = [correction for correction in corrections if correction.kind == "note"]
        self._notes = {
            (correction.client, correction.date, correction.person): correction for correction in notes
        }
        self._moves_and_ignores = [
            correction for correction in corrections if correction.kind in ("move", "ignore")
        ]
        self._first_clients: dict[str, str | None] = {}

    def title(self, session_id: str) -> str | None:
        label = self._labels.get(session_id)
        return label.title if label else None

    def note(self, client: str, day: date, person: str) -> str | None:
        """The latest note that the user has written for a client's day."""
        notes = filter(None, (self._notes.get((client, day, whose)) for whose in (None, person)))
        latest = max(notes, key=lambda correction: correction.id, default=None)
        return latest.note if latest else None

    def made_from(self, work: Sequence[Work], client: str) -> str:
        """Describe a day from its work, which must have what matters most first."""
        notes = [_FOLDERS_OF_A_PATH.sub("", part.note) for part in work if part.note]
        own = [part for part in work if part.added_by is None and part.moved != "part"]
        titles = [self.title(part.session_id) for part in own if self._first_client(part) == client]
        titles = [_without_folders(title) for title in titles if title]
        names = dict.fromkeys(filter(None, (*titles, *notes)))
        branches = ", ".join(dict.fromkeys(part.branch for part in own if part.branch not in _TELL_NOTHING))
        text = "; ".join(names) or _NAMELESS
        text = f"{text} ({branches})" if branches else text
        # A title in a script without spaces is one long word.
        return shorten(text, _LONGEST, placeholder=" …") if " " in text[:_LONGEST] else text[:_LONGEST]

    def _first_client(self, work: Work) -> str | None:
        """Who is billed its session's first minute, if anyone. A title is about how a session began."""
        label = self._labels.get(work.session_id)
        if label and work.session_id not in self._first_clients:
            blank = work.cut(lambda _: NO_MINUTES)
            minute = MinuteSet(label.first_minute, 1)
            beginning = replace(blank, project=label.project, root=label.root, minutes=minute)
            (corrected,) = apply([beginning], self._moves_and_ignores).work
            client = None if corrected.ignored else self._clients.billed_as(corrected.project)
            self._first_clients[work.session_id] = client
        return self._first_clients.get(work.session_id)
