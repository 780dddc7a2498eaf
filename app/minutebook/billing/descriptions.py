"""What a day's work is called on a bill. The client reads it, so it has no folder, branch or other client."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date
from textwrap import shorten

from minutebook.billing.clients import Clients
from minutebook.store.billing.inputs import SessionLabel
from minutebook.timeline.corrections import CorrectionRow, Corrector
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.tickets import is_key, ticket_of, without_key
from minutebook.timeline.work import Work, group

_LONGEST = 250
# It leaves room for "; and 1,000 more".
_LONGEST_ITEM = _LONGEST - 20
_NAMELESS = "Development"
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
        notes = (correction for correction in corrections if correction.kind == "note")
        self._notes = group(notes, lambda note: (note.client, note.date))
        self._corrector = Corrector(corrections)
        self._clients_by_key = defaultdict(set)
        for name, terms in clients.terms.items():
            for key in terms.ticket_keys or ():
                self._clients_by_key[key].add(name)
        self._first_clients: dict[str, str | None] = {}

    def title(self, session_id: str) -> str | None:
        label = self._labels.get(session_id)
        return label.title if label else None

    def note(self, client: str, day: date, person: str | None) -> CorrectionRow | None:
        """The latest note on a client's day. A member's gives way to an admin's."""
        notes = [note for note in self._notes.get((client, day), ()) if note.person in (None, person)]
        if any(note.binds_members for note in notes):
            notes = [note for note in notes if not note.gives_way]
        return notes[-1] if notes else None

    def made_from(self, work: Sequence[Work], client: str, ticket_keys: tuple[str, ...] = ()) -> str:
        """Describe a day from its work, which must have what matters most first."""
        # By a key, its titles. A title that has no key stands alone.
        groups: dict[str, list[str]] = {}
        for part in work:
            if part.added_by is not None or part.moved == "part" or self.was_anothers(part, client):
                continue
            own_title = self.title(part.session_id) if self._first_client(part) == client else None
            title = _without_folders(own_title or "") or ""
            ticket = ticket_of(part, ticket_keys)
            if ticket and is_key(ticket):
                titles = groups.setdefault(ticket, [])
                title = without_key(title, ticket)
                titles += [title] if title and title not in titles else []
            elif title:
                groups.setdefault(title, [])
        items = [_item(f"{name}: {', '.join(titles)}" if titles else name) for name, titles in groups.items()]
        if not items and any(part.added_by is None for part in work):
            # Or hours of other work would read as one long meeting.
            items = [_NAMELESS]
        items += [_item(_FOLDERS_OF_A_PATH.sub("", part.note)) for part in work if part.note]
        return _listed([item for item in dict.fromkeys(items) if item] or [_NAMELESS])

    def was_anothers(self, work: Work, client: str) -> bool:
        """Whether it was moved here from another client, or is on a ticket whose key only others list."""
        if self._clients_by_key and (ticket := ticket_of(work)):
            owners = self._clients_by_key.get(ticket.rpartition("-")[0], {client})
            if client not in owners:
                return True
        first_client = self._clients.client_of(work.moved_from, work.person) if work.moved_from else None
        return first_client not in (None, client)

    def _first_client(self, work: Work) -> str | None:
        """Who is billed its session's first minute, if anyone. A title is about how a session began."""
        label = self._labels.get(work.session_id)
        if label and work.session_id not in self._first_clients:
            beginning = Work(
                person=work.person,
                project=label.project,
                root=label.root,
                session_id=work.session_id,
                branch=work.branch,
                minutes=MinuteSet(label.first_minute, 1),
            )
            (corrected,) = self._corrector.correct(beginning)
            client = self._clients.of_work(corrected)
            is_untold = corrected.ignored or self.was_anothers(corrected, client)
            self._first_clients[work.session_id] = None if is_untold else client
        return self._first_clients.get(work.session_id)


def _item(text: str) -> str:
    """A title or a note. One that is too long ends at a word."""
    # A title in a script without spaces is one long word.
    if " " not in text[: _LONGEST_ITEM - 2]:
        return text[:_LONGEST_ITEM]
    return shorten(text, _LONGEST_ITEM, placeholder=" …", break_on_hyphens=False)


def _listed(items: Sequence[str]) -> str:
    """As many whole items as fit, and a count of the others."""
    text = "; ".join(items)
    shown = len(items)
    while len(text) > _LONGEST:
        shown -= 1
        text = "; ".join([*items[:shown], f"and {len(items) - shown:,} more"])
    return text
