"""How much of a paying client's time nobody watched, for the check `unwatched_time`."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from minutebook.billing.calculation.claims import billed_in_full
from minutebook.billing.calculation.lines import ClientTime
from minutebook.timeline.minute_sets import NO_MINUTES, MinuteSet
from minutebook.timeline.period import Period
from minutebook.timeline.work import act_minutes, added_minutes, all_minutes, save_minutes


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
            signs = act_minutes(counted) | save_minutes(counted) | added_minutes(counted)
            presence.has_a_sign |= bool(signs.within(period.span))
            unwatched = NO_MINUTES if presence.has_a_sign else all_minutes(counted) - in_full
            unwatched &= MinuteSet.of(time.window)
        else:
            unwatched = time.claimed_beyond(near_acts, in_full)

        for index, part in unwatched.split(period.days):
            day = period.dates[index]
            if terms.is_paying_on(day):
                minutes = len(part) if presence.is_on_focus else time.share.minutes_within(part.spans())
                presence.unwatched[day] += round(minutes)
