"""One client's time of one person, as a line for each day that says how it comes about."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from fractions import Fraction

from minutebook.billing import money
from minutebook.billing.calculation import tickets
from minutebook.billing.calculation.shares import Claim, Share
from minutebook.billing.calculation.tickets import Label
from minutebook.billing.descriptions import Descriptions
from minutebook.billing.records import BilledTime, Line, as_number
from minutebook.billing.terms import Terms
from minutebook.models import BillingStep, Explanation, MovedAway, Row, RowSession, SharedWith, StepKind
from minutebook.timeline.focus import editor_minutes
from minutebook.timeline.minute_sets import MinuteSet
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span, intersect, join, length, overlaps, split, subtract
from minutebook.timeline.tickets import is_key, minutes_by_ticket, ticket_of
from minutebook.timeline.work import Work, all_minutes, all_spans, group, worked_spans


@dataclass(kw_only=True)
class ClientTime:
    """One client's time. `work` is all that passes the filters, and `billable` the agents' part that counts.

    Only the minutes in `window` are billed here. Statements have the rest.
    """

    person: str
    terms: Terms
    work: Sequence[Work]
    billable: Sequence[Work]
    blocks: list[Span]
    claim: Claim
    share: Share
    window: list[Span]
    # Work that was this client's until a correction moved it to another.
    moved_away: Sequence[Work] = ()

    def lines(self, period: Period, descriptions: Descriptions, with_tickets: bool) -> Iterator[Line]:
        def by_day(spans: Iterable[Span]) -> list[list[Span]]:
            return split(period.days, intersect(self.window, spans))

        active = by_day(worked_spans(self.billable))
        blocks = by_day(self.blocks)
        claimed = by_day(join([*self.claim.claimed, *self.claim.added]))
        steps = [(kind, sign, by_day(spans)) for kind, sign, spans in self._steps()]
        added = by_day(self.claim.added)
        work_by_day = self._work_by_day(period)
        tickets_by_day = self._tickets_by_day(period, descriptions) if with_tickets else None
        for index, day in enumerate(period.dates):
            if not (blocks[index] or claimed[index]):
                continue
            row = Row(day, self.terms.client, self.person, length(active[index]), length(blocks[index]), 0, 0)
            row.added_minutes = length(added[index])
            line = Line(row, self.terms, [], (claimed[index] or blocks[index])[0][0], is_noted=False)
            self._share(line, claimed[index])
            self._price(line, day)
            if tickets_by_day is not None:
                tickets.divide(line, tickets_by_day[index])
            counted = {kind: Fraction(sign * length(spans[index])) for kind, sign, spans in steps}
            counted["shared"] = line.exact - length(claimed[index])
            counted["rounding"] = row.billed_minutes - line.exact
            self._describe(
                line, counted, work_by_day[index], self._moved_away(period.days[index]), descriptions
            )
            yield line

    def _tickets_by_day(
        self, period: Period, descriptions: Descriptions
    ) -> defaultdict[int, dict[Label, MinuteSet]]:
        def label_of(work: Work) -> Label:
            ticket = ticket_of(work, self.terms.ticket_keys)
            return Label(
                ticket or "", is_key(ticket) and not descriptions.was_anothers(work, self.terms.client)
            )

        claimed = MinuteSet.of(intersect(self.window, join([*self.claim.claimed, *self.claim.added])))
        attention = self.terms.attention if self.terms.basis == "focus" else None
        work = *self._added(), *self.billable, *self._saved()
        found: defaultdict[int, dict[Label, MinuteSet]] = defaultdict(dict)
        for label, minutes in minutes_by_ticket(work, claimed, label_of, Label(), attention).items():
            for index, part in minutes.split(period.days):
                found[index][label] = part
        return found

    def _added(self) -> list[Work]:
        return [part for part in self.work if part.added_by is not None and not part.ignored]

    def _steps(self) -> list[tuple[StepKind, int, Sequence[Span]]]:
        """The steps from all that was recorded to all that is claimed, each with its sign and minutes."""
        by_agents = [part for part in self.work if part.added_by is None]
        kept = [part for part in by_agents if not part.ignored]
        recorded = all_spans(by_agents)
        not_ignored = all_spans(kept)
        billable = all_spans(self.billable)
        with_estimates = join([*billable, *all_spans(part for part in kept if part.estimated)])
        claimed = self.claim.claimed
        beyond_work = subtract(claimed, billable)
        in_editor = intersect(beyond_work, editor_minutes(self._saved(), self.terms.attention).spans())
        return [
            ("worked", 1, recorded),
            ("ignored", -1, subtract(recorded, not_ignored)),
            ("unattended", -1, subtract(not_ignored, with_estimates)),
            ("estimated", -1, subtract(with_estimates, billable)),
            ("away", -1, subtract(billable, claimed)),
            ("editor", 1, in_editor),
            ("pauses", 1, subtract(beyond_work, in_editor)),
            ("added", 1, self.claim.added),
            ("replaced", -1, intersect(self.claim.added, claimed)),
        ]

    def _saved(self) -> list[Work]:
        """The editor time, on the one basis that bills it."""
        return [part for part in self.work if part.saves and not part.ignored and self.terms.basis == "focus"]

    def _work_by_day(self, period: Period) -> defaultdict[int, list[tuple[Work, list[Span]]]]:
        """Each day's work with its worked minutes. Where acts count, a running tool alone counts too."""
        found: defaultdict[int, list[tuple[Work, list[Span]]]] = defaultdict(list)
        for part in (*self._added(), *self.billable, *self._saved()):
            days: dict[int, list[Span]] = {}
            for index, span in overlaps(
                period.days, intersect(self.window, (part.minutes | part.saves).spans())
            ):
                days.setdefault(index, []).append(span)
            if self.terms.goes_by_acts:
                for index, _ in overlaps(period.days, intersect(self.window, part.running.spans())):
                    days.setdefault(index, [])
            for index, spans in days.items():
                found[index].append((part, spans))
        return found

    def _moved_away(self, day: Span) -> list[MovedAway]:
        by_project = group(self.moved_away, lambda part: part.project)
        minutes = {project: len(all_minutes(parts).within(day)) for project, parts in by_project.items()}
        return [MovedAway(project, minutes[project]) for project in sorted(minutes) if minutes[project]]

    def _share(self, line: Line, claimed: list[Span]) -> None:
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
        steps: dict[StepKind, Fraction],
        work: list[tuple[Work, list[Span]]],
        moved_away: list[MovedAway],
        descriptions: Descriptions,
    ) -> None:
        row = line.row
        by_session: defaultdict[tuple[str, str], list[Span]] = defaultdict(list)
        for part, spans in work:
            if part.is_an_agents:
                by_session[part.session_id, part.project] += spans
        moved = {(part.session_id, part.project) for part, _ in work if part.moved}
        sessions = [
            RowSession(
                session_id,
                descriptions.title(session_id),
                project,
                length(join(spans)),
                (session_id, project) in moved,
            )
            for (session_id, project), spans in sorted(by_session.items())
        ]
        sessions.sort(key=lambda session: -session.minutes)
        row.explanation = Explanation(
            [BillingStep(kind, as_number(minutes)) for kind, minutes in steps.items() if minutes],
            sessions,
            moved_away,
        )
        row.projects = sorted({part.project for part, _ in work})
        longest_first = sorted(work, key=lambda pair: (-length(pair[1]), pair[0].session_id, pair[0].branch))
        note = descriptions.note(row.client, row.date, row.person)
        row.description = (
            note.note
            if note
            else descriptions.made_from(
                [part for part, _ in longest_first], row.client, self.terms.ticket_keys
            )
        )
        line.is_noted = note is not None
