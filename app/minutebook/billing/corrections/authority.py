"""Whose word counts: which corrections a member sees and undoes, and where theirs give way to an admin's."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from minutebook.billing.clients import Clients
from minutebook.billing.inputs import Inputs
from minutebook.common.text import duration
from minutebook.errors import Forbidden
from minutebook.store.ledger.rows import SessionRow
from minutebook.timeline.corrections import CorrectionRow
from minutebook.timeline.work import Work, all_minutes, group


def concerning(
    person: str,
    rows: Sequence[CorrectionRow],
    sessions: Mapping[str, SessionRow],
    projects: Collection[str],
    clients: Clients,
) -> list[CorrectionRow]:
    """The corrections that name a person, their sessions, their `projects`, or those projects' clients."""
    reached = set(projects)

    def covers_them(row: CorrectionRow) -> bool:
        session = sessions.get(row.session_id or "")
        if session and session.person != person:
            return False
        return row.person == person or (
            row.person is None and (session is not None or row.project in reached)
        )

    for row in rows:
        receiver = row.project if row.kind == "add" else row.to
        if receiver and covers_them(row):
            reached.add(receiver)
    their_clients = {clients.billed_as(project, person) for project in reached}
    return [row for row in rows if covers_them(row) or (row.person is None and row.client in their_clients)]


def require_own(row: CorrectionRow, member: str) -> None:
    """A member undoes their own corrections, and those of unknown author that name them."""
    if row.made_as == "admin" or (row.made_by or row.person) != member:
        raise Forbidden(f"Correction {row.id} isn't yours. Only an admin can undo it.", "admins_only")


def require_unbound(row: CorrectionRow, before: Inputs, after: Inputs) -> None:
    """Refuse a member's undo of a move that brought time to where an admin has since moved or ignored it."""
    if row.kind != "move":
        return

    def by_outcome(inputs: Inputs) -> dict[tuple[str, int | None, str, bool], list[Work]]:
        bound = (part for part in inputs.work if part.bound_by)
        return group(
            bound,
            lambda part: (part.session_id, part.bound_by, "" if part.ignored else part.project, part.ignored),
        )

    kept = by_outcome(after)
    for outcome, parts in by_outcome(before).items():
        if all_minutes(parts) - all_minutes(kept[outcome]):
            raise Forbidden(
                f"An admin's correction {parts[0].bound_by} builds on correction {row.id}. "
                "Only an admin can undo it now.",
                "admins_only",
            )


def overruled(row: CorrectionRow, inputs: Inputs) -> Iterator[str]:
    """Tell a member where their new correction meets an admin's."""
    if row.kind == "add" and row.made_as == "member":
        for number, parts in group(inputs.work, lambda part: part.bound_by).items():
            if number and (minutes := len(all_minutes(parts).within(row.span))):
                yield f"This replaces {duration(minutes)} that an admin has corrected (correction {number})."
    if not row.gives_way:
        return
    if row.client and row.date:
        note = inputs.descriptions.note(row.client, row.date, row.person)
        if note and note.binds_members:
            yield f"An admin has described this day, in correction {note.id}, and that note stays."
        return

    def is_meant(part: Work) -> bool:
        return row.matches(part) or row.matches(replace(part, project=part.moved_from or part.project))

    for number, parts in group(filter(is_meant, inputs.work), lambda part: part.bound_by).items():
        if number and (minutes := len(all_minutes(parts).within(row.span))):
            yield f"{duration(minutes)} of this stays as an admin has decided, in correction {number}."
