"""One client's time of one person, as a line for each day that says how it comes about."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from minutebook.billing import money
from minutebook.billing.calculation.claims import Claim, Share, billed_in_full
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.records import BilledTime, Line, as_number
from minutebook.billing.terms import Terms
from minutebook.common.cancellation import until_cancelled
from minutebook.models import (
    BillingStep,
    Explanation,
    MovedAway,
    Row,
    RowSession,
    SharedWith,
    StepKind,
    TicketTime,
)
from minutebook.timeline.focus import editor_minutes, signs_of
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, count_by_frame, union
from minutebook.timeline.period import Period
from minutebook.timeline.tickets import (
    by_largest_remainder,
    count_shares,
    is_key,
    minutes_by_ticket,
    ticket_of,
)
from minutebook.timeline.work import Work, added_minutes, all_minutes, group, worked_minutes


class Label(NamedTuple):
    """A ticket, or "" for none, and whether the client's copy may name it."""

    ticket: str = ""
    is_shown: bool = False


def divide_by_ticket(line: Line, by_label: Mapping[Label, MinuteSet]) -> None:
    """Set the tickets of the line's row and of the client's copy. Their figures add up to the line's."""
    exact = _exact_by_label(line, by_label)
    row = line.row
    places = money.decimals(row.currency) if row.amount else 0
    billed = by_largest_remainder(row.billed_minutes, exact)
    units = by_largest_remainder(int(Decimal(row.amount or 0).scaleb(places)), billed)

    def as_time(label: Label, ticket: str) -> TicketTime:
        amount = row.amount and money.for_programs(Decimal(units[label]).scaleb(-places), row.currency)
        return TicketTime(ticket or None, as_number(exact[label]), billed[label], amount)

    row.tickets = merged_tickets((as_time(label, label.ticket) for label in exact), row.currency)
    line.shown_tickets = merged_tickets(
        (as_time(label, label.ticket if label.is_shown else "") for label in exact), row.currency
    )


def _exact_by_label(line: Line, by_label: Mapping[Label, MinuteSet]) -> dict[Label, Fraction]:
    # The labels cover all of a line's time, and most lines have just one.
    if len(by_label) == 1 and line.time:
        return dict.fromkeys(by_label, line.exact)
    exact: defaultdict[Label, Fraction] = defaultdict(Fraction)
    for part, times in group(line.time, lambda time: (time.numerator, time.denominator)).items():
        for label, minutes in count_shares(by_label, MinuteSet.of(time.span for time in times)).items():
            exact[label] += minutes * Fraction(*part)
    return exact


def merged_tickets(times: Iterable[TicketTime], currency: str | None) -> list[TicketTime]:
    """One for each ticket, the longest first."""
    found = []
    for ticket, own in group(times, lambda time: time.ticket).items():
        amounts = [Decimal(time.amount) for time in own if time.amount]
        amount = money.for_programs(sum(amounts, Decimal()), currency) if amounts else None
        minutes = sum(time.minutes for time in own)
        found.append(TicketTime(ticket, minutes, sum(time.billed_minutes for time in own), amount))
    return sorted(found, key=lambda time: (-time.minutes, time.ticket or ""))


@dataclass(kw_only=True)
class ClientTime:
    """One client's time. `work` is all that passes the filters, and `billable` the agents' part that counts.

    Only the minutes in `window` are billed here. Statements have the rest.
    """

    person: str
    terms: Terms
    work: Sequence[Work]
    billable: Sequence[Work]
    blocks: MinuteSet
    claim: Claim
    share: Share
    window: MinuteSet
    # Work that was this client's until a correction moved it to another.
    moved_away: Sequence[Work] = ()

    def lines(self, period: Period) -> dict[int, Line]:
        """Its lines with their sums, by the index of their day."""
        active = self._count_by_day(worked_minutes(self.billable), period)
        blocks = dict((self.blocks & self.window).split(period.days))
        claimed = dict(self._claimed.split(period.days))
        added = self._count_by_day(self.claim.added, period)
        found = {}
        for index in until_cancelled(sorted({*blocks, *claimed})):
            day = period.dates[index]
            in_blocks = blocks.get(index, NO_MINUTES)
            row = Row(day, self.terms.client, self.person, active[index], len(in_blocks), 0, 0)
            row.added_minutes = added[index]
            first_minute = claimed.get(index, in_blocks).first
            line = found[index] = Line(row, self.terms, [], first_minute, is_noted=False)
            self._share(line, claimed.get(index, NO_MINUTES))
            self._price(line, day)
        return found

    def explain(self, lines: Mapping[int, Line], period: Period, descriptions: Descriptions) -> None:
        """Give each line its description, its sessions and the steps to its figure."""
        steps = [(kind, sign, self._count_by_day(minutes, period)) for kind, sign, minutes in self._steps()]
        claimed = self._count_by_day(self._claimed, period)
        work_by_day = self._work_by_day(period)
        moved_away = self._moved_away(period)
        for index, line in until_cancelled(lines.items()):
            exact = line.exact
            counted: dict[StepKind, Fraction | int] = {
                kind: sign * by_day[index] for kind, sign, by_day in steps
            }
            counted["shared"] = exact - claimed[index]
            counted["rounding"] = line.row.billed_minutes - exact
            self._describe(line, counted, work_by_day[index], moved_away[index], descriptions)

    def divide_by_ticket(self, lines: Mapping[int, Line], period: Period, descriptions: Descriptions) -> None:
        by_day = self._tickets_by_day(period, descriptions)
        for index, line in until_cancelled(lines.items()):
            divide_by_ticket(line, by_day[index])

    @cached_property
    def _claimed(self) -> MinuteSet:
        """All that it claims in the window, added time included."""
        return self.claim.with_added & self.window

    def _count_by_day(self, minutes: MinuteSet, period: Period) -> Counter[int]:
        return count_by_frame([minutes & self.window], period.days)

    def unclaimed(self, work: Iterable[Work], but_for: MinuteSet = NO_MINUTES) -> int:
        """How many of this work's minutes in the window the basis leaves out."""
        return len((all_minutes(work) - but_for - self.claim.claimed) & self.window)

    def _tickets_by_day(
        self, period: Period, descriptions: Descriptions
    ) -> defaultdict[int, dict[Label, MinuteSet]]:
        def label_of(work: Work) -> Label:
            ticket = ticket_of(work, self.terms.ticket_keys)
            return Label(
                ticket or "", is_key(ticket) and not descriptions.was_anothers(work, self.terms.client)
            )

        attention = self.terms.attention if self.terms.basis == "focus" else None
        work = *self._added(), *self.billable, *self._saved()
        found: defaultdict[int, dict[Label, MinuteSet]] = defaultdict(dict)
        for label, minutes in minutes_by_ticket(work, self._claimed, label_of, Label(), attention).items():
            for index, part in minutes.split(period.days):
                found[index][label] = part
        return found

    def _added(self) -> list[Work]:
        return [part for part in self.work if part.added_by is not None and not part.ignored]

    def _steps(self) -> list[tuple[StepKind, int, MinuteSet]]:
        """The steps from all that was recorded to all that is claimed, each with its sign and minutes."""
        by_agents = [part for part in self.work if part.added_by is None]
        kept = [part for part in by_agents if not part.ignored]
        recorded = all_minutes(by_agents)
        not_ignored = all_minutes(kept)
        billable = all_minutes(self.billable)
        with_estimates = billable | all_minutes(part for part in kept if part.estimated)
        claimed, added = self.claim.claimed, self.claim.added
        in_editor = (claimed - billable) & editor_minutes(self._saved(), self.terms.attention)
        return [
            ("worked", 1, recorded),
            ("ignored", -1, recorded - not_ignored),
            ("unattended", -1, not_ignored - with_estimates),
            ("estimated", -1, with_estimates - billable),
            ("away", -1, billable - claimed),
            ("editor", 1, in_editor),
            ("pauses", 1, claimed - billable - in_editor),
            ("added", 1, added),
            ("replaced", -1, added & claimed),
        ]

    def _saved(self) -> list[Work]:
        """The editor time, on the one basis that bills it."""
        return [part for part in self.work if part.saves and not part.ignored and self.terms.basis == "focus"]

    def _work_by_day(self, period: Period) -> defaultdict[int, list[tuple[Work, MinuteSet]]]:
        """Each day's work with its worked minutes. Where acts count, a running tool alone counts too."""
        found = defaultdict(list)
        # Added time may have nothing left, where another client's statement has billed it.
        added = [part for part in self._added() if self.share.count(part.minutes)]
        for part in (*added, *self.billable, *self._saved()):
            days = dict(((part.minutes | part.saves) & self.window).split(period.days))
            if self.terms.goes_by_acts and part.running:
                for index, _ in (part.running & self.window).split(period.days):
                    days.setdefault(index, NO_MINUTES)
            for index, minutes in days.items():
                found[index].append((part, minutes))
        return found

    def _moved_away(self, period: Period) -> defaultdict[int, list[MovedAway]]:
        by_day = defaultdict(list)
        for project, parts in sorted(group(self.moved_away, lambda part: part.project).items()):
            for index, minutes in all_minutes(parts).split(period.days):
                by_day[index].append(MovedAway(project, len(minutes)))
        return by_day

    def _share(self, line: Line, claimed: MinuteSet) -> None:
        shared = Counter[str]()
        for (start, end), portion in self.share.within(claimed):
            if portion.part:
                line.time.append(BilledTime(start, end, *portion.part.as_integer_ratio()))
            for other in portion.others:
                shared[other] += end - start
        line.row.shared_with = [SharedWith(client, shared[client]) for client in sorted(shared)]

    def _price(self, line: Line, day: date) -> None:
        row = line.row
        exact = line.exact
        row.minutes = as_number(exact)
        row.billed_minutes = self.terms.billed_minutes(exact)
        amount = self.terms.amount(row.billed_minutes, day)
        if amount is not None:
            row.amount = money.for_programs(amount, self.terms.currency)
            row.currency = self.terms.currency
            row.rate = f"{self.terms.rate_on(day):f}"

    def _describe(
        self,
        line: Line,
        steps: Mapping[StepKind, Fraction | int],
        work: list[tuple[Work, MinuteSet]],
        moved_away: list[MovedAway],
        descriptions: Descriptions,
    ) -> None:
        row = line.row
        by_session: defaultdict[tuple[str, str], list[MinuteSet]] = defaultdict(list)
        for part, minutes in work:
            if part.is_an_agents:
                by_session[part.session_id, part.project].append(minutes)
        moved = {(part.session_id, part.project) for part, _ in work if part.moved}
        sessions = [
            RowSession(
                session_id,
                descriptions.title(session_id),
                project,
                len(union(sets)),
                (session_id, project) in moved,
            )
            for (session_id, project), sets in sorted(by_session.items())
        ]
        sessions.sort(key=lambda session: -session.minutes)
        row.explanation = Explanation(
            [BillingStep(kind, as_number(minutes)) for kind, minutes in steps.items() if minutes],
            sessions,
            moved_away,
        )
        row.projects = sorted({part.project for part, _ in work})
        longest_first = sorted(work, key=lambda pair: (-len(pair[1]), pair[0].session_id, pair[0].branch))
        note = descriptions.note(row.client, row.date, row.person)
        row.description = (
            note.note
            if note
            else descriptions.made_from(
                [part for part, _ in longest_first], row.client, self.terms.ticket_keys
            )
        )
        line.is_noted = note is not None


@dataclass
class Presence:
    is_on_focus: bool
    # On `focus`, all the agents' minutes. On `active` and `blocks`, the share that was far from any act.
    unwatched: Counter[date] = field(default_factory=Counter)
    has_a_sign: bool = False


class Presences(dict[tuple[str, str], Presence]):
    """By client and person."""

    def note(self, time: ClientTime, period: Period, near_acts: MinuteSet) -> None:
        terms = time.terms
        if not terms.is_set_up or terms.basis == "attended":
            return
        presence = self.setdefault((terms.client, time.person), Presence(terms.basis == "focus"))
        in_full = billed_in_full(time.billable)
        if presence.is_on_focus:
            counted = [part for part in time.work if not (part.ignored or part.estimated)]
            signs = signs_of(counted) | added_minutes(counted)
            presence.has_a_sign |= bool(signs.within(period.span))
            unwatched = NO_MINUTES if presence.has_a_sign else all_minutes(counted) - in_full
        else:
            unwatched = time.claim.claimed - time.claim.added - near_acts - in_full

        for index, part in (unwatched & time.window).split(period.days):
            day = period.dates[index]
            if terms.is_paying_on(day):
                minutes = len(part) if presence.is_on_focus else time.share.count(part)
                presence.unwatched[day] += round(minutes)
