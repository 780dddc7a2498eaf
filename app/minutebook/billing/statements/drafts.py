"""What closing a period, or supplementing a statement, would freeze."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from minutebook.billing import money
from minutebook.billing.calculation.bill import Bill, refuse_ties, work_out
from minutebook.billing.calculation.closed import count_evidence, record_work
from minutebook.billing.calculation.timesheet import notices_on_time
from minutebook.billing.checks import find_checks, names_another_client, setting, unwatched_time
from minutebook.billing.inputs import Inputs
from minutebook.billing.records import Closed, Frozen, Line
from minutebook.billing.statements.changes import late_lines, rounding_surplus
from minutebook.billing.terms import Options, Terms, terms_for
from minutebook.common.clock import MINUTE
from minutebook.common.folders import is_absolute
from minutebook.common.ids import digest
from minutebook.common.text import did_you_mean, duration
from minutebook.common.values import DEFAULT_PERSON, is_rate
from minutebook.errors import Conflict, InvalidInput, NotFound
from minutebook.models import Check, Closing, Extra, TokenTerms
from minutebook.store.billing.inputs import Gaps
from minutebook.store.billing.statements import StatementCount, StatementRow
from minutebook.timeline.period import Period
from minutebook.timeline.work import Query


@dataclass
class Draft:
    frozen: Frozen
    seen: StatementCount
    notices: list[str]
    checks: list[Check]
    supplements: int | None = None

    @property
    def version(self) -> str:
        frozen = self.frozen
        rows = [
            (
                row.date,
                row.person,
                row.description,
                row.billed_minutes,
                row.rate,
                row.amount,
                line.shown_tickets,
            )
            for line in frozen.lines
            if (row := line.row).billed_minutes
        ]
        heading = frozen.terms.client, frozen.period.span, frozen.locale, frozen.address, frozen.reference
        return digest(msgspec.json.encode([heading, frozen.terms.currency, rows, frozen.extras]).decode())


class Sender(NamedTuple):
    name: str
    address: str


def adjoining(period: Period, closed: Iterable[Closed]) -> Period:
    """The period, so that it meets these statements without a gap or an overlap, in whatever time zone."""
    start, end = period.span
    for statement in closed:
        if statement.frozen.last + timedelta(1) == period.first:
            start = statement.span[1]
        if statement.frozen.first - timedelta(1) == period.last:
            end = statement.span[0]
    is_as_it_was = (start, end) == period.span or start >= end
    return period if is_as_it_was else Period(period.first, period.last, period.zone, (start, end))


def draft_statement(client: str, sender: Sender, gaps: Gaps, query: Query, inputs: Inputs) -> Draft:
    period = query.period
    _refuse_overlap(client, query, inputs)
    bill = work_out(inputs, query, Options(client, with_tickets=True))
    refuse_ties(bill, Options(client))
    # In another time zone, a closed day next to the period can have one of its dates.
    lines = [line for line in bill.lines if not line.row.statement]
    if client not in inputs.clients.terms:
        _check_own_client(client, bool(lines), inputs)

    own = inputs.clients.terms.get(client)
    terms = terms_for(client, own, Options(), query)
    frozen = Frozen(period.first, period.last, str(period.zone), terms, lines, *sender, ends=period.ends)
    if own:
        frozen.locale = own.locale or ""
        frozen.address = own.address or ""
        frozen.reference = own.reference or ""
    count_evidence(frozen, inputs)
    record_work(lines, inputs)

    notices = list(notices_on_time(bill))
    if period.span[1] * MINUTE > gaps.now:
        notices.append("Its last day isn't over. Work that is done later today needs a supplement.")
    if not sender.name and {line.row.person for line in lines} <= {DEFAULT_PERSON}:
        notices.append(
            "The client's copy doesn't say whom it is from. Give that in the form, or with `--sender`."
        )
    checks = find_checks(bill, inputs, gaps, query, Options(client))
    return Draft(frozen, inputs.statement_count, notices, checks)


def require_something(draft: Draft) -> None:
    frozen = draft.frozen
    if frozen.extras or any(line.time for line in frozen.lines):
        return
    causes = [check.message for check in draft.checks if check.code in ("unwatched_time", "expired")]
    if not causes and any(line.row.shared_with for line in frozen.lines):
        causes = ["Other clients or their statements have all of its minutes."]
    message = f"There is nothing to bill {frozen.terms.client!r} from {frozen.period}."
    raise InvalidInput(" ".join([message, *causes]), "nothing_to_bill")


def as_closed(draft: Draft, statement_id: int, now: int) -> Closed:
    """The draft as it is stored. A preview has the id 0."""
    frozen = draft.frozen
    for line in frozen.lines:
        line.row.statement = statement_id or None
    start, end = frozen.period.span
    row = StatementRow(
        id=statement_id,
        client=frozen.terms.client,
        start_minute=start,
        end_minute=end,
        supplements=draft.supplements,
        closed_at=now,
        voided_at=None,
        record=msgspec.json.encode(frozen).decode(),
    )
    return Closed(row, frozen)


def _refuse_overlap(client: str, query: Query, inputs: Inputs) -> None:
    for statement in inputs.closed:
        if statement.row.client == client and statement.overlaps(query.period.span):
            raise Conflict(
                f"Statement {statement.row.id} has closed {statement.frozen.period} for {client!r}. "
                "Bill late time with a supplement to it, or void it and close again.",
                "period_closed",
            )


def _check_own_client(client: str, has_work: bool, inputs: Inputs) -> None:
    """Refuse a name that wasn't set up, unless it is a project that can be billed as its own client."""
    if not has_work:
        hint = did_you_mean(client, inputs.clients.terms)
        raise NotFound(f"There is no client {client!r}.{hint}", "client_not_found")
    if is_absolute(client):
        raise InvalidInput(
            f"A statement can't be addressed to a folder. Set a client up for {client!r} first."
        )


def draft_supplement(statement_id: int, query: Query, inputs: Inputs) -> Draft:
    # As it is now, since its client may have been renamed meanwhile.
    closed = next((statement for statement in inputs.closed if statement.row.id == statement_id), None)
    if closed is None:
        raise Conflict(f"Statement {statement_id} is void. Close its period again.", "statement_void")
    bill = work_out(inputs, query, Options(closed.row.client, with_tickets=True))
    lines = late_lines(closed, bill)
    if not lines:
        raise Conflict(f"No time has come late for statement {closed.row.id}.", "nothing_to_bill")
    frozen = replace(
        closed.frozen, lines=lines, extras=[], written_down={}, tokens_usd=Decimal(0), tokens_of=[]
    )
    count_evidence(frozen, inputs)
    record_work(lines, inputs)
    notices = []
    if surplus := rounding_surplus(closed, lines, inputs):
        notices.append(
            f"A supplement is rounded by itself, so this bills {duration(surplus)} more than "
            f"voiding statement {closed.original_id} and closing again would."
        )
    late = Bill(lines, presence=bill.late_presence[closed.original_id])
    checks = [*unwatched_time(late), *names_another_client(late, inputs, for_member=False)]
    return Draft(frozen, inputs.statement_count, notices, checks, closed.original_id)


def require_reviewed(draft: Draft, closing: Closing) -> None:
    """Refuse a draft that isn't what was previewed, or has a check that isn't accepted."""
    if closing.version not in (None, draft.version):
        raise Conflict(
            "Nothing was closed, since the bill has changed after its preview. Look at it again.",
            "bill_changed",
        )
    unaccepted = [check for check in draft.checks if check.code not in closing.accept]
    if unaccepted and closing.strict:
        reasons = " ".join(f"[{check.code}] {check.message}" for check in unaccepted)
        flags = " ".join(dict.fromkeys(f"--accept {check.code}" for check in unaccepted))
        raise Conflict(
            f"Nothing was closed, since this bill needs a review. {reasons} "
            f"To close it as it is, accept each of these codes: `{flags}`.",
            "needs_review",
            checks=unaccepted,
        )


def checked_extra(extra: Extra, terms: Terms) -> Extra:
    currency = _currency(terms)
    text = " ".join(extra.text.split())
    places = money.decimals(currency)
    amount = extra.amount
    if amount.is_finite():
        money.refuse_if_ambiguous(amount, currency, "invalid_extra")
    if not (text and amount.is_finite() and is_rate(abs(amount)) and amount == round(amount, places)):
        raise InvalidInput(
            f"An extra line has a text, and an amount of under a trillion with at most {places} decimals.",
            "invalid_extra",
        )
    return _extra(text, amount, currency)


def _currency(terms: Terms) -> str:
    if not terms.currency:
        advice = setting(terms.client, "--currency CODE")
        raise InvalidInput(f"Extra lines need a currency. Run {advice}.", "invalid_extra")
    return terms.currency


def _extra(text: str, amount: Decimal, currency: str) -> Extra:
    # Adding 0 turns -0 into 0.
    return Extra(text, Decimal(money.for_programs(amount + 0, currency)))


def month_of(day: date) -> str:
    return f"{day:%Y-%m}"


def used_of_budget(client: str, first: date, months: Query, inputs: Inputs) -> Counter[str]:
    """By month, the minutes that come before a statement's: those that are billed, and earlier open days'."""
    used = Counter[str]()
    for statement in inputs.closed:
        if statement.row.client == client:
            used.subtract(statement.frozen.written_down)
            for line in statement.frozen.lines:
                used[month_of(line.row.date)] += line.row.billed_minutes

    if first > months.period.first:
        earlier = replace(
            months, period=Period(months.period.first, first - timedelta(1), months.period.zone)
        )
        lines = work_out(inputs, earlier, Options(client, only_sums=True)).lines
        used[month_of(first)] += sum(line.row.billed_minutes for line in lines if not line.row.statement)
    return used


class Excess(NamedTuple):
    """A line's minutes that come after its month's budget was used up."""

    line: Line
    minutes: int

    @property
    def worth(self) -> Decimal:
        """Its amount less that of the rest, so that no cent is left over."""
        row = self.line.row
        kept = self.line.terms.amount(row.billed_minutes - self.minutes, row.date)
        return Decimal(row.amount or 0) - (kept or 0)


def over_the_budget(lines: list[Line], hours: float, used: Mapping[str, int]) -> dict[str, list[Excess]]:
    """By month."""
    so_far = Counter(used)
    found = defaultdict(list)
    for line in lines:
        month = month_of(line.row.date)
        so_far[month] += line.row.billed_minutes
        if (minutes := min(line.row.billed_minutes, so_far[month] - round(hours * 60))) > 0:
            found[month].append(Excess(line, minutes))
    return found


def write_down(frozen: Frozen, hours: float, by_month: Mapping[str, list[Excess]]) -> None:
    frozen.written_down = {month: sum(each.minutes for each in own) for month, own in by_month.items()}
    if worth := sum((each.worth for own in by_month.values() for each in own), Decimal()):
        text = f"{duration(sum(frozen.written_down.values()))} over the agreed {hours:g} hours"
        frozen.extras.append(_extra(text, -worth, _currency(frozen.terms)))


def pass_tokens_on(frozen: Frozen, cost_usd: Decimal, terms: TokenTerms) -> str:
    """Add their line, and say how it comes about."""
    currency = _currency(frozen.terms)
    exchange_rate = Decimal(1) if terms.exchange_rate is None and currency == "USD" else terms.exchange_rate
    if exchange_rate is None:
        raise InvalidInput(
            f"The tokens cost {cost_usd:.2f} USD. To pass them on, give the exchange rate: "
            f"how many {currency} one USD is.",
            "invalid_extra",
        )
    if not (is_rate(terms.markup) and is_rate(exchange_rate) and exchange_rate):
        raise InvalidInput(
            "A markup is 0 per cent or more, and an exchange rate is above 0.", "invalid_extra"
        )

    exact = Fraction(cost_usd) * (1 + Fraction(terms.markup) / 100) * Fraction(exchange_rate)
    if amount := money.rounded(exact, currency):
        frozen.extras.append(checked_extra(_extra("AI usage", amount, currency), frozen.terms))
        frozen.tokens_usd = cost_usd
        return f"The tokens cost {cost_usd:.2f} USD at list prices."
    return "These days have no tokens to pass on."
