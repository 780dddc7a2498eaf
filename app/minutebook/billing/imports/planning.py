"""Decide what an import adds, and what it takes back."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from minutebook.billing.imports.entries import CAUSES, Entries, FileEntry
from minutebook.billing.inputs import Inputs
from minutebook.common.clock import format_minute, local_time
from minutebook.common.folders import composed
from minutebook.common.text import counted, duration, fold, respelt
from minutebook.common.values import MAX_NOTE, MAX_PATH, storable
from minutebook.models.imports import ImportRow, NewImport
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.spans import Span


@dataclass
class Plan:
    rows: list[ImportRow] = field(default_factory=list)
    additions: list[CorrectionRow] = field(default_factory=list)
    withdrawn: list[CorrectionRow] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


class Planner:
    def __init__(
        self,
        asked: NewImport,
        blank: CorrectionRow,
        earlier: Sequence[CorrectionRow],
        inputs: Inputs,
        names: Collection[str],
    ) -> None:
        """`blank` has what the additions share, and `earlier` is all the time ever added for that person.

        `names` are the clients and projects that the caller may know of.
        """
        self._asked = asked
        self._blank = blank
        self._inputs = inputs
        self._names = names
        self._live = [row for row in earlier if row.undone_at is None]
        # One that the person has undone by itself is known too, so that it doesn't come back.
        self._known = {row.origin for row in earlier if row.origin and row.replaced_by_import is None}
        self._by_series = {row.origin.split()[0]: row.project for row in self._live if row.origin}
        self._by_title: dict[str, str | None] = {}
        for row in self._live:
            # A title that has gone to two projects decides nothing.
            if row.note and self._by_title.setdefault(fold(row.note), row.project) != row.project:
                self._by_title[fold(row.note)] = None
        self._projects_by_origin = {row.origin: row.project for row in self._live if row.origin}
        self._undone = {row.origin for row in earlier if row.undone_at and row.replaced_by_import is None}
        self._clients = {
            name: re.compile(rf"(?<!\w){re.escape(fold(name))}(?!\w)")
            for name in inputs.clients.terms
            if name in names
        }

    def plan(self, entries: Entries) -> Plan:
        plan = Plan()
        new = self._new_entries(entries)
        # A moved meeting that is left out takes nothing back.
        replacing = {entry.key for entry, project in new if project}
        kept = {entry.key for entry in entries.found} - replacing
        outdated = (row for row in self._live if key_of(row) in replacing or _is_missing(row, entries))
        plan.withdrawn = [row for row in outdated if key_of(row) not in kept and self._may_withdraw(row)]
        gone = {row.id for row in plan.withdrawn}
        moved = {key_of(row) for row in plan.withdrawn}
        taken = MinuteSet.of(row.span for row in self._live if row.id not in gone)
        trimmed = []
        for entry, project in sorted([*new, *self._freed(entries, taken)], key=lambda pair: _order(pair[0])):
            free = MinuteSet.of([entry.span]) - taken
            if not free:
                entries.left_out["overlapped"] += 1
                continue
            start, end = entry.span
            note = _note_of(entry)
            plan.rows.append(
                ImportRow(
                    entry.key,
                    format_minute(start),
                    format_minute(end),
                    note,
                    project,
                    len(free),
                    entry.key in moved,
                )
            )
            if project is None:
                entries.left_out["no_project"] += 1
                continue
            taken |= free
            is_trimmed = len(free) < end - start and entry.origin not in self._known
            trimmed += [end - start - len(free)] if is_trimmed else []
            plan.additions += [
                replace(
                    self._blank,
                    project=project,
                    start=first,
                    end=last,
                    note=note or None,
                    origin=entry.origin,
                )
                for first, last in free.spans()
            ]
        plan.notices = [*entries.notices, *self._notices(plan, entries, trimmed)]
        return plan

    def _new_entries(self, entries: Entries) -> list[tuple[FileEntry, str | None]]:
        """Those that aren't stored, and aren't on a closed day, in order, each with its project."""
        closed_keys = {key_of(row) for row in self._live if self._is_closed(row.project, row.span)}
        found = []
        for entry in sorted(entries.found, key=_order):
            project = self._project_of(entry)
            if entry.origin in self._known:
                entries.left_out["known"] += 1
            elif entry.key in closed_keys or self._is_closed(project, entry.span):
                entries.left_out["closed"] += 1
            else:
                found.append((entry, project))
        return found

    def _freed(self, entries: Entries, taken: MinuteSet) -> Iterator[tuple[FileEntry, str | None]]:
        """Those that an earlier import had to trim, and that have room now."""
        for entry in entries.found:
            project = None if entry.origin in self._undone else self._projects_by_origin.get(entry.origin)
            if project and MinuteSet.of([entry.span]) - taken and not self._is_closed(project, entry.span):
                entries.left_out -= Counter(known=1)
                yield entry, self._project_of(entry) if entry.key in self._asked.choices else project

    def _may_withdraw(self, row: CorrectionRow) -> bool:
        is_above_them = row.made_as == "admin" and self._blank.made_as == "member"
        return not (is_above_them or self._is_closed(row.project, row.span))

    def _project_of(self, entry: FileEntry) -> str | None:
        if entry.key in self._asked.choices:
            chosen = self._asked.choices[entry.key]
            return composed(chosen.strip()) or None if chosen else None
        named = [
            respelt(storable(name, MAX_PATH), self._names) for name in (entry.project, entry.client) if name
        ]
        in_title = [name for name, words in self._clients.items() if words.search(fold(entry.title))]
        in_order = [
            *(name for name in named if name in self._names),
            self._by_series.get(entry.series),
            None if named else self._by_title.get(fold(_note_of(entry))),
            in_title[0] if len(in_title) == 1 and not named else None,
            self._asked.project and composed(self._asked.project),
            *named,
        ]
        return next(filter(None, in_order), None)

    def _is_closed(self, project: str | None, span: Span) -> bool:
        client = self._inputs.clients.billed_as(project or "", self._blank.person or "")
        return any(
            statement.row.client == client and statement.span[0] < span[1] and span[0] < statement.span[1]
            for statement in self._inputs.closed
        )

    def _absent(self, plan: Plan, entries: Entries) -> list[CorrectionRow]:
        """Earlier imports of these open days that the file lacks. They may be another's, so they stay."""
        start, end = entries.period.span
        seen = {*(entry.key for entry in entries.found), *map(key_of, plan.withdrawn)}
        imported = (row for row in self._live if row.origin and start <= row.span[0] < end)
        return [row for row in imported if key_of(row) not in seen and self._may_withdraw(row)]

    def _notices(self, plan: Plan, entries: Entries, trimmed: list[int]) -> Iterator[str]:
        if entries.left_out:
            counts = ", ".join(f"{count:,} {CAUSES[cause]}" for cause, count in entries.left_out.items())
            yield f"Left out: {counts}."
        if trimmed:
            rows = counted(len(trimmed), "row")
            yield f"Trimmed {duration(sum(trimmed))} off {rows}, where other added time overlaps."
        if plan.withdrawn:
            count = len({row.origin for row in plan.withdrawn})
            yield f"Takes back {counted(count, 'earlier import')} of what has since been moved or cancelled."
        if absent := self._absent(plan, entries):
            day = local_time(absent[0].span[0], entries.period.zone).date()
            imports = counted(len({row.origin for row in absent}), "earlier import")
            yield (
                f"Still billed, though not in this file: {imports} of these days, "
                f"such as correction {absent[0].id} on {day}. Undo what has since been deleted or corrected."
            )
        clients = self._inputs.clients
        for project in sorted({row.project or "" for row in plan.additions}) if clients.terms else ():
            if not clients.client_of(project, self._blank.person or ""):
                yield f"{project!r} has no client."


def _is_missing(row: CorrectionRow, entries: Entries) -> bool:
    """Whether the file would have this earlier import's meeting, if that still took place in the period."""
    if not row.origin:
        return False
    series, _, began, _ = row.origin.split()
    start, end = entries.period.span
    return bool({series, key_of(row)} & entries.covered) and start <= int(began) < end


def _order(entry: FileEntry) -> tuple[Span, str]:
    return entry.span, entry.key


def key_of(row: CorrectionRow) -> str:
    return " ".join((row.origin or "").split()[:2])


def _note_of(entry: FileEntry) -> str:
    return storable(" ".join(entry.title.split()), MAX_NOTE)
