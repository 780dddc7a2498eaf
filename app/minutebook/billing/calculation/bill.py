"""Work out a bill: one line for each client, person and local day."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from msgspec import structs

from minutebook.billing.calculation.claims import WHOLE, Claim, Claimer, Share, share_out
from minutebook.billing.calculation.closed import Billings, expired_days, under_earlier_defaults
from minutebook.billing.calculation.lines import ClientTime, Presences
from minutebook.billing.clients import Tie
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import BilledTime, Closed, Line
from minutebook.billing.terms import Options, Terms, terms_for
from minutebook.common.cancellation import until_cancelled
from minutebook.common.clock import ZONES_APART
from minutebook.common.values import MAX_GAP, MAX_INTEGER
from minutebook.errors import InvalidInput
from minutebook.timeline.focus import award, editor_minutes
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet, overlaps, union
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query, Work, all_minutes, group, worked_minutes

_STEP_DAYS = 62


@dataclass
class Bill:
    """A range's bill. `lines` are those of the client that was asked for, and `all_lines` every client's."""

    lines: list[Line] = field(default_factory=list)
    all_lines: list[Line] = field(default_factory=list)
    # By statement: the lines that a supplement to it would have.
    late_lines: defaultdict[int, list[Line]] = field(default_factory=lambda: defaultdict(list))
    # The minutes that each `include` option would add.
    left_out_unattended: int = 0
    left_out_estimated: int = 0
    # The billed minutes that only a fallback span accounts for.
    included_estimated: int = 0
    # On the bases that go by acts: the minutes that were taken as acts because their kind is unknown.
    assumed_acts: int = 0
    # The agents' minutes that no basis claims, since nobody was there.
    left_out_away: int = 0
    # The minutes that would be claimed, were they not after the present one.
    left_out_future: int = 0
    # The added minutes that other clients' statements have billed already.
    added_in_vain: Fraction = Fraction()
    # On open days, and by statement, in its late time.
    presence: Presences = field(default_factory=Presences)
    late_presence: defaultdict[int, Presences] = field(default_factory=lambda: defaultdict(Presences))
    # Whichever client was asked for: the minutes of work that has none, and those of each of its projects.
    unassigned_minutes: int = 0
    unassigned_projects: Counter[str] = field(default_factory=Counter)
    # By project and person: the ties that leave some of that work without a client.
    ties: dict[tuple[str, str], Tie] = field(default_factory=dict)


def work_out(inputs: Inputs, query: Query, options: Options, reopened: Collection[int] = ()) -> Bill:
    """Work out the bill. The days of `reopened` statements and their supplements are worked out afresh."""
    bill = _work_out(inputs, query, options, reopened)
    older = [each for each in inputs.closed if each.row.has_earlier_defaults]
    # That takes as long again, so it is done only where it may find late time.
    if older and (
        any(each.row.id in bill.late_lines for each in older)
        or any(part.by_script for part in inputs.evidence)
    ):
        earlier_inputs, earlier_options = under_earlier_defaults(inputs, options)
        earlier = _work_out(earlier_inputs, query, earlier_options, reopened)
        for statement in older:
            bill.late_lines[statement.row.id] = earlier.late_lines[statement.row.id]
            bill.late_presence[statement.row.id] = earlier.late_presence[statement.row.id]
    return bill


def _work_out(inputs: Inputs, query: Query, options: Options, reopened: Collection[int]) -> Bill:
    bill = Bill()
    billers = [_Biller(bill, inputs, step, options, reopened) for step in _steps(inputs, query)]
    for biller in billers:
        for person, own in until_cancelled(group(biller.work, lambda part: part.person).items()):
            if query.filter.person in (None, person):
                biller.add_person(person, own)
        biller.add_frozen_lines()
    # Which bases a person has is only known at the end.
    on_focus = {person for biller in billers for person in biller.on_focus}
    by_acts = {person for biller in billers for person in biller.by_acts}
    for biller in until_cancelled(billers):
        biller.count_the_rest(on_focus, by_acts)
    if options.for_member:
        bill.all_lines = [line.without_money() for line in bill.all_lines]
    bill.all_lines.sort(key=lambda line: (line.row.date, line.row.client, line.row.person))
    bill.lines = [line for line in bill.all_lines if options.client in (None, line.row.client)]
    return bill


def refuse_ties(bill: Bill, options: Options) -> None:
    """Refuse a client's own bill if it would be short by a project that may be that client's.

    A tie that only some people's folders make is left to a check, so that it holds nobody else's hours up.
    """
    for _, tie in sorted(bill.ties.items()):
        if tie.is_everyones and options.client in tie.clients:
            raise InvalidInput(tie.message, "ambiguous_client")


class _Step(NamedTuple):
    """Some days of a range, with the work and the statements that can shape them."""

    query: Query
    work: list[Work]
    closed: list[Closed]


def _steps(inputs: Inputs, query: Query) -> list[_Step]:
    """A long range is worked out in steps, so that no set of minutes and no sort grows with it."""
    periods = query.period.in_steps(_STEP_DAYS)
    steps = [_Step(structs.replace(query, period=period), [], []) for period in periods]
    spans = [period.span for period in periods]
    # As much as is read around a range: a statement may have a longer gap, and another time zone.
    margin = query.gap + query.attention + MAX_GAP + ZONES_APART

    def near(start: int, end: int) -> Iterator[_Step]:
        return (steps[index] for index, _ in overlaps(spans, [(start - margin, end + margin)]))

    for part in inputs.work:
        for step in near(*part.every_minute.extent):
            step.work.append(part)
    for statement in inputs.closed:
        for step in near(*statement.span):
            step.closed.append(statement)
    return steps


class _Biller:
    """Adds one step's days to a bill."""

    def __init__(
        self, bill: Bill, inputs: Inputs, step: _Step, options: Options, reopened: Collection[int]
    ) -> None:
        self.bill = bill
        self._inputs = inputs
        self._query = step.query
        self._options = options
        self._period = MinuteSet.of([step.query.period.span])
        self._future = self._period.within((inputs.now + 1, MAX_INTEGER))
        self.work = step.work
        # The people who have a client on `focus`, and one on any basis that goes by acts.
        self.on_focus: set[str] = set()
        self.by_acts: set[str] = set()
        self._by_person: dict[str, Sequence[Work]] = {}
        self._claimer = Claimer(step.work, inputs.clients, options)
        self._statements = step.closed
        self._binding = [statement for statement in step.closed if statement.original_id not in reopened]
        self._billings = Billings(self._binding, inputs.clients)
        self._reopened_clients = {
            statement.row.client for statement in inputs.closed if statement.original_id in reopened
        }

    def add_frozen_lines(self) -> None:
        period, person = self._query.period, self._query.filter.person
        for statement in self._binding:
            for line in statement.frozen.lines:
                if period.first <= line.row.date <= period.last and person in (None, line.row.person):
                    self.bill.all_lines.append(line)

    def add_person(self, person: str, work: Sequence[Work]) -> None:
        clients = self._inputs.clients
        work = self._by_person[person] = self._billings.marked(work) if self._binding else work
        by_client = group(work, clients.of_work)
        moved = (part for part in work if part.moved_from)
        by_first_client = group(moved, lambda part: clients.billed_as(part.moved_from or "", person))
        terms = {
            name: terms_for(name, clients.terms.get(name), self._options, self._query).of(person)
            for name in by_client
        }
        # Shared before any filter, so that asking for one client doesn't give it the others' halves.
        claims = {
            name: self._claimer.claim(its, terms[name], self._closed(name))
            for name, its in until_cancelled(by_client.items())
        }
        focus = {}
        if any(claim.if_in_focus for claim in claims.values()):
            self.on_focus.add(person)
            candidates = {
                name: self._claimer.candidacy(its, terms[name])
                for name, its in until_cancelled(by_client.items())
            }
            focus = award(candidates, self._query.attention)
        unassigned = {name for name, own in terms.items() if not own.is_set_up}
        shares = self._shares(person, claims, focus, unassigned)
        for client, its in until_cancelled(by_client.items()):
            time = self._client_time(person, its, terms[client], claims[client], shares[client])
            time.moved_away = [part for part in by_first_client[client] if clients.of_work(part) != client]
            self.bill.all_lines += self._lines(time, self._query.period)
            if self._options.client in (None, client):
                self._add_late_lines(time)
                if added := time.window & time.claim.added:
                    self.bill.added_in_vain += len(added) - time.share.count(added)
                if time.terms.goes_by_acts and time.billable and time.window:
                    self.by_acts.add(person)
            if self._explains(client):
                self._count_for_notices(time)

    def count_the_rest(self, on_focus: Collection[str], by_acts: Collection[str]) -> None:
        """Count the minutes of unknown kind, and those without a client."""
        for person, work in self._by_person.items():
            if person in by_acts:
                unknown = union(part.unknown for part in work if not part.ignored)
                self.bill.assumed_acts += len(unknown & self._unswept(person))
            self._count_unassigned(person, work, with_editors=person in on_focus)

    def _explains(self, client: str) -> bool:
        return self._options.client in (None, client) and not self._options.only_sums

    def _lines(self, time: ClientTime, period: Period) -> list[Line]:
        lines = time.lines(period)
        if self._explains(time.terms.client):
            time.explain(lines, period, self._inputs.descriptions)
            if self._options.with_tickets:
                time.divide_by_ticket(lines, period, self._inputs.descriptions)
        return list(lines.values())

    def _closed(self, client: str) -> list[Closed]:
        """The client's statements, without the supplements, whose periods and terms are the same."""
        return [
            statement
            for statement in self._binding
            if statement.row.client == client and not statement.row.supplements
        ]

    def _shares(
        self, person: str, claims: dict[str, Claim], focus: dict[str, MinuteSet], unassigned: set[str]
    ) -> dict[str, Share]:
        if self._options.overlap == "each":
            return {client: _all_of(claim) for client, claim in claims.items()}
        billed: list[tuple[str, BilledTime]] = []
        for statement in self._statements:
            for line in statement.frozen.lines:
                if line.row.person == person:
                    billed += [(line.row.client, time) for time in line.time]
        return share_out(claims, billed, self._reopened_clients, focus, unassigned)

    def _client_time(
        self, person: str, work: list[Work], terms: Terms, whole: Claim, share: Share
    ) -> ClientTime:
        """What the filters leave of a client's time. `whole` is its claim without them."""
        shown = self._query.select(work)
        closed = self._closed(terms.client)
        claim = whole
        if len(shown) < len(work):
            claim = self._claimer.claim(shown, terms, closed)
            # Minutes of the work that a filter hides would look like pauses, and must not be billed as such.
            hidden = whole.worked - claim.worked
            claim = claim._replace(claimed=whole.claimed & (claim.claimed - hidden))
        billable = self._claimer.billable(shown)
        return ClientTime(
            person=person,
            terms=terms,
            work=shown,
            billable=billable,
            blocks=self._claimer.blocks(billable, terms),
            claim=claim,
            share=share,
            window=self._billable_time(person, whole) - MinuteSet.of(statement.span for statement in closed),
        )

    def _unswept(self, person: str) -> MinuteSet:
        """The period, without the minutes that the sweep has kept only to shape the next day."""
        return self._period - MinuteSet.of(self._inputs.swept_time(person).context)

    def _billable_time(self, person: str, claim: Claim) -> MinuteSet:
        """The minutes of this step that can be billed by now. Added time is never swept."""
        return (self._unswept(person) | (claim.added & self._period)) - self._future

    def _add_late_lines(self, time: ClientTime) -> None:
        for statement in self._closed(time.terms.client):
            in_range = self._billable_time(time.person, time.claim) & self._may_be_late(statement, time)
            window = MinuteSet.of(span for span, portion in time.share.within(in_range) if portion.part)
            if window:
                late = replace(time, terms=statement.frozen.terms.of(time.person), window=window)
                self.bill.late_lines[statement.row.id] += self._lines(late, statement.frozen.period)
                if not late.terms.goes_by_acts and self._explains(late.terms.client):
                    presence = self.bill.late_presence[statement.row.id]
                    presence.note(late, statement.frozen.period, self._near_acts(late))

    def _near_acts(self, time: ClientTime) -> MinuteSet:
        return self._claimer.attention_within(time.terms.attention).near_acts(time.person)

    def _may_be_late(self, statement: Closed, time: ClientTime) -> MinuteSet:
        """The minutes that can be late. On an expired day, a pause may have been another client's work."""
        days = statement.frozen.period.by_date
        expired = MinuteSet.of(days[day] for day in expired_days(statement, self._inputs, time.person))
        return MinuteSet.of([statement.span]) - (expired - time.claim.worked - time.claim.added)

    def _count_for_notices(self, time: ClientTime) -> None:
        bill = self.bill
        left_out = [part for part in time.work if not (part.ignored or self._options.includes(part))]
        only_estimated = all_minutes(time.billable) - worked_minutes(time.billable)
        bill.included_estimated += len(only_estimated & time.window)
        bill.left_out_unattended += time.unclaimed(part for part in left_out if part.unattended)
        bill.left_out_estimated += time.unclaimed(part for part in left_out if part.estimated)
        near_acts = self._near_acts(time)
        bill.left_out_away += time.unclaimed(time.billable, near_acts)
        bill.left_out_future += len(time.claim.with_added & self._future)
        bill.presence.note(time, self._query.period, near_acts)

    def _count_unassigned(self, person: str, work: Sequence[Work], with_editors: bool) -> None:
        unswept = self._unswept(person)

        def minutes_of(some: Sequence[Work]) -> int:
            in_editor = editor_minutes(some, self._query.attention) if with_editors else NO_MINUTES
            return len((all_minutes(some) | in_editor) & unswept)

        counted = [
            part for part in self._query.select(work) if self._options.includes(part) and not part.ignored
        ]
        clients = self._inputs.clients
        unassigned = [part for part in counted if not clients.assigned(part)]
        self.bill.unassigned_minutes += minutes_of(unassigned)
        for project, its in group(unassigned, lambda part: part.project).items():
            if minutes := minutes_of(its):
                self.bill.unassigned_projects[project] += minutes
                if tie := clients.tie(
                    project, person, self._options.for_member, all(part.saves for part in its)
                ):
                    self.bill.ties[project, person] = tie


def _all_of(claim: Claim) -> Share:
    share = Share()
    for span in claim.with_added.spans():
        share.add(span, WHOLE)
    return share
