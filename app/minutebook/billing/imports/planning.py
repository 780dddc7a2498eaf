"""Decide what an import adds, and what it takes back."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from minutebook.billing.imports.reading import CAUSES, OPTIONAL, Entries, FileEntry
from minutebook.billing.inputs import Inputs
from minutebook.common.clock import format_minute, local_time
from minutebook.common.folders import composed, last_segment
from minutebook.common.text import counted, duration, fold, respelt
from minutebook.common.values import MAX_NOTE, MAX_PATH, fits_column, storable
from minutebook.models.billing import ImportRow, LeftOutRow, NewImport
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.minute_sets import MinuteSet, Span
from minutebook.timeline.work import group


def key_of(row: CorrectionRow) -> str:
    return " ".join((row.origin or "").split()[:2])


def origin_of(row: CorrectionRow) -> str:
    return " ".join((row.origin or "").split()[:4])


def is_reworded(row: CorrectionRow, entry: FileEntry) -> bool:
    return (row.origin or "").split()[4:] not in ([], [entry.wording])


def series_of(row: CorrectionRow) -> str:
    return (row.origin or "").partition(" ")[0]


def is_within(row: CorrectionRow, start: int, end: int) -> bool:
    """Whether it was imported, as a meeting or a row that began in this span."""
    return row.origin is not None and start <= int(row.origin.split()[2]) < end


def is_cancelled(row: CorrectionRow, entries: Entries) -> bool:
    """Whether the file tells all about its series, and so would have it if it still took place."""
    is_covered = bool({series_of(row), key_of(row)} & entries.covered)
    return is_covered and series_of(row) not in entries.doubtful and is_within(row, *entries.span)


def from_the_same_source(live: Sequence[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    """The imports from this file's calendar or export that it would have, if they still held."""
    by_import = group((row for row in live if row.origin), lambda row: row.import_id)
    covers = _covered_by_calendar if entries.table_series is None else _covered_by_table
    return [
        row
        for one_import in by_import.values()
        for row in covers(one_import, entries)
        if is_within(row, *entries.span) and series_of(row) not in entries.doubtful
    ]


def _covered_by_calendar(one_import: list[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    series, source = set(map(series_of, one_import)), one_import[0].import_source
    shared = len(series & entries.covered)
    if source and entries.source:
        # A name alone proves nothing, since Outlook calls each one "Calendar".
        is_same = source == entries.source and (shared > 0 or not entries.covered)
    else:
        # Two calendars may both have an invitation, but hardly half of them.
        is_same = 2 * shared >= len(series)
    return [row for row in one_import if is_same and is_within(row, *entries.whole_within)]


def _covered_by_table(one_import: list[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    if one_import[0].import_source not in (None, entries.source):
        return []
    starts = {entry.span[0] for entry in entries.found}
    of_its_days = [row for row in one_import if is_within(row, *entries.whole_within)]
    alike = [
        row for row in of_its_days if series_of(row) in (entries.table_series or ()) or row.start in starts
    ]
    if not alike or 2 * len(alike) < len(of_its_days):
        return []

    # An export may be of only some projects.
    projects = {row.project for row in alike}
    return [row for row in of_its_days if row.project in projects] + _redated(one_import, entries)


def _redated(one_import: list[CorrectionRow], entries: Entries) -> list[CorrectionRow]:
    """Rows from beyond the table's days, each of which it now has as a new row on that import's days."""
    keys = set(map(key_of, one_import))
    first, last = min(row.span for row in one_import)[0], max(row.span for row in one_import)[0]
    new = Counter(
        entry.series for entry in entries.found if entry.key not in keys and first <= entry.span[0] <= last
    )
    still_there = {entry.key for entry in entries.found}
    missing = [row for row in one_import if key_of(row) not in still_there]
    missed = Counter(map(series_of, missing))
    return [
        row
        for row in missing
        if not is_within(row, *entries.whole_within) and missed[series_of(row)] == new[series_of(row)]
    ]


@dataclass
class Plan:
    rows: list[ImportRow] = field(default_factory=list)
    left_out: list[LeftOutRow] = field(default_factory=list)
    additions: list[CorrectionRow] = field(default_factory=list)
    withdrawn: list[CorrectionRow] = field(default_factory=list)
    # Those of `withdrawn` that are simply gone from the file.
    taken_back: list[ImportRow] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        """Of what is left out, by cause."""
        return dict(Counter(row.cause for row in self.left_out))

    def leave_out(self, entry: FileEntry, cause: str) -> None:
        key = entry.key if cause in OPTIONAL else None
        self.left_out.append(
            LeftOutRow(_tidy(entry.title), format_minute(entry.span[0]), cause, CAUSES[cause], key)
        )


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
        self._known = {origin_of(row) for row in earlier if row.origin and row.replaced_by_import is None}
        self._by_series = {series_of(row): row.project for row in self._live if row.origin}
        self._by_title: dict[str, str | None] = {}
        for row in self._live:
            # A title that has gone to two projects decides nothing.
            if row.note and self._by_title.setdefault(fold(row.note), row.project) != row.project:
                self._by_title[fold(row.note)] = None
        undone = {origin_of(row) for row in earlier if row.undone_at and row.replaced_by_import is None}
        # One that the person has undone in part is left as it is.
        self._by_origin = {
            origin_of(row): row for row in self._live if row.origin and origin_of(row) not in undone
        }
        self._clients = _as_words({name: name for name in inputs.clients.terms if name in names})
        # A project's root is among the names too, and mustn't pass for a second project.
        roots = {root.path for name in names for root in inputs.clients.roots_of(name) if root.path != name}
        projects = [name for name in names if name and name not in roots and name not in inputs.clients.terms]
        self._projects = _as_words(
            {name: last_segment(name) for name in projects if len(last_segment(name)) > 2}
        )
        self._chosen_by_series = {
            key.partition(" ")[0]: _chosen(name) for key, name in asked.choices.items() if _chosen(name)
        }

    def plan(self, entries: Entries, zone: ZoneInfo) -> Plan:
        plan = Plan()
        found = self._wanted(entries, plan)
        new = self._new_entries(found, plan)
        self._withdraw(plan, entries, found, new)

        gone = {row.id for row in plan.withdrawn}
        moved = {key_of(row) for row in plan.withdrawn}
        taken = MinuteSet.of(row.span for row in self._live if row.id not in gone)
        freed = self._freed(found, taken, plan)
        for entry, project in sorted([*new, *freed], key=lambda pair: _order(pair[0])):
            free = MinuteSet.of([entry.span]) - taken
            if not free:
                plan.leave_out(entry, "overlapped")
                continue
            plan.rows.append(self._as_row(entry, project, len(free), entry.key in moved))
            if project is None:
                plan.leave_out(entry, "no_project")
                continue
            taken |= free
            blank = replace(
                self._blank,
                project=project,
                note=_note_of(entry) or None,
                origin=f"{entry.origin} {entry.wording}",
                import_source=entries.source,
            )
            plan.additions += [replace(blank, start=start, end=end) for start, end in free.spans()]

        plan.notices = [*entries.notices, *self._notices(plan, entries, found, zone)]
        return plan

    def _as_row(self, entry: FileEntry, project: str | None, minutes: int, is_moved: bool) -> ImportRow:
        start, end = entry.span
        # One that was trimmed before only gets its rest now.
        trimmed = 0 if self._is_known(entry) else end - start - minutes
        times = format_minute(start), format_minute(end)
        return ImportRow(
            entry.key, *times, _tidy(entry.title), project, minutes, is_moved, entry.series, trimmed
        )

    def _wanted(self, entries: Entries, plan: Plan) -> list[FileEntry]:
        """What the file has as work, and what else the user has chosen, now or at an earlier import."""
        found = list(entries.found)
        for entry, cause in entries.left_out:
            if cause in OPTIONAL and (
                _chosen(self._asked.choices.get(entry.key)) or entry.origin in self._known
            ):
                found.append(entry)
            else:
                plan.leave_out(entry, cause)
        for title, start, problem in entries.unreadable:
            when = None if start is None or not fits_column(start) else format_minute(start)
            plan.left_out.append(LeftOutRow(_tidy(title), when, "unreadable", problem))
        return sorted(found, key=_order)

    def _new_entries(self, found: list[FileEntry], plan: Plan) -> list[tuple[FileEntry, str | None]]:
        """Those that aren't stored, and aren't on a closed day, each with its project."""
        closed_keys = {key_of(row) for row in self._live if self._is_closed(row.project, row.span)}
        new = []
        for entry in found:
            if self._is_known(entry):
                continue
            project = self._project_of(entry)
            if entry.key in closed_keys or self._is_closed(project, entry.span):
                plan.leave_out(entry, "closed")
            else:
                new.append((entry, project))
        return new

    def _withdraw(
        self, plan: Plan, entries: Entries, found: list[FileEntry], new: list[tuple[FileEntry, str | None]]
    ) -> None:
        # A moved meeting that is left out takes nothing back.
        replacing = {entry.key for entry, project in new if project}
        kept = {entry.key for entry in found} - replacing
        outdated = [row for row in self._live if key_of(row) in replacing or is_cancelled(row, entries)]
        in_doubt = {*kept, *map(key_of, outdated)}
        gone = from_the_same_source(self._live, entries) if self._asked.take_back else []
        gone = [row for row in gone if key_of(row) not in in_doubt and self._may_withdraw(row)]

        plan.withdrawn = [
            *(row for row in outdated if key_of(row) not in kept and self._may_withdraw(row)),
            *gone,
        ]
        for row in gone:
            start, end = row.span
            times = format_minute(start), format_minute(end)
            plan.taken_back.append(ImportRow(key_of(row), *times, row.note or "", row.project, end - start))

    def _freed(
        self, found: list[FileEntry], taken: MinuteSet, plan: Plan
    ) -> Iterator[tuple[FileEntry, str | None]]:
        """Of those that were imported before: the ones that had to be trimmed, and that have room now."""
        for entry in filter(self._is_known, found):
            stored = self._by_origin.get(entry.origin)
            project = stored.project if stored else None
            if project and MinuteSet.of([entry.span]) - taken and not self._is_closed(project, entry.span):
                yield entry, self._project_of(entry) if entry.key in self._asked.choices else project
            else:
                plan.leave_out(entry, "known")

    def _is_known(self, entry: FileEntry) -> bool:
        return entry.origin in self._known and not self._is_reworded(entry)

    def _is_reworded(self, entry: FileEntry) -> bool:
        stored = self._by_origin.get(entry.origin)
        return stored is not None and is_reworded(stored, entry)

    def _may_withdraw(self, row: CorrectionRow) -> bool:
        is_above_them = row.made_as == "admin" and self._blank.made_as == "member"
        return not (is_above_them or self._is_closed(row.project, row.span))

    def _project_of(self, entry: FileEntry) -> str | None:
        if entry.key in self._asked.choices:
            return _chosen(self._asked.choices[entry.key])
        named = [
            respelt(storable(name, MAX_PATH), self._names) for name in (entry.project, entry.client) if name
        ]
        in_order = [
            self._chosen_by_series.get(entry.series),
            *(name for name in named if name in self._names),
            self._newly_in_title(entry),
            self._by_series.get(entry.series),
            None if named else self._by_title.get(fold(_note_of(entry))),
            None if named else self._in_title(entry.title),
            self._asked.project and composed(self._asked.project),
            *named,
        ]
        return next(filter(None, in_order), None)

    def _newly_in_title(self, entry: FileEntry) -> str | None:
        """What a meeting's new title names, unless its old one named that too."""
        if not self._is_reworded(entry):
            return None
        named = self._in_title(entry.title)
        return None if named == self._in_title(self._by_origin[entry.origin].note or "") else named

    def _in_title(self, title: str) -> str | None:
        """The one client that it names, or else the one project."""
        for by_name in (self._clients, self._projects):
            if found := [name for name, words in by_name.items() if words.search(fold(title))]:
                return found[0] if len(found) == 1 else None
        return None

    def _is_closed(self, project: str | None, span: Span) -> bool:
        client = self._inputs.clients.billed_as(project or "", self._blank.person or "")
        return any(each.row.client == client and each.overlaps(span) for each in self._inputs.closed)

    def _absent(self, plan: Plan, entries: Entries, found: list[FileEntry]) -> list[CorrectionRow]:
        """Earlier imports of these open days, from a file like this one, that it lacks. They stay."""
        seen = {*(entry.key for entry in found), *map(key_of, plan.withdrawn)}
        alike = (row for row in self._live if row.import_source in (None, entries.source))
        imported = (row for row in alike if is_within(row, *entries.span))
        return [row for row in imported if key_of(row) not in seen and self._may_withdraw(row)]

    def _notices(self, plan: Plan, entries: Entries, found: list[FileEntry], zone: ZoneInfo) -> Iterator[str]:
        if plan.left_out:
            counts = ", ".join(f"{count:,} {CAUSES[cause]}" for cause, count in plan.counts.items())
            yield f"Left out: {counts}."
        if trimmed := [row.trimmed_minutes for row in plan.rows if row.project and row.trimmed_minutes]:
            rows = counted(len(trimmed), "row")
            yield f"Trimmed {duration(sum(trimmed))} off {rows}, where other added time overlaps."
        if plan.withdrawn:
            imports = counted(len({row.origin for row in plan.withdrawn}), "earlier row")
            yield f"Takes back {imports} of what has since been changed, cancelled or deleted."
        if absent := self._absent(plan, entries, found):
            day = local_time(absent[0].span[0], zone).date()
            imports = counted(len({row.origin for row in absent}), "earlier row")
            yield (
                f"Still billed, though not in this file: {imports} of these days, "
                f"such as {(absent[0].note or absent[0].project)!r} on {day}. "
                "If they are another file's, all is well. Otherwise undo them among the corrections."
            )
        clients = self._inputs.clients
        for project in sorted({row.project or "" for row in plan.additions}) if clients.terms else ():
            if not clients.client_of(project, self._blank.person or ""):
                yield f"{project!r} has no client."


def _as_words(texts: Mapping[str, str]) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(rf"(?<!\w){re.escape(fold(text))}(?!\w)") for name, text in texts.items()}


def _chosen(name: str | None) -> str | None:
    return composed((name or "").strip()) or None


def _order(entry: FileEntry) -> tuple[Span, str]:
    return entry.span, entry.key


def _note_of(entry: FileEntry) -> str:
    return "" if entry.is_private else _tidy(entry.title)


def _tidy(title: str) -> str:
    return storable(" ".join(title.split()), MAX_NOTE)
