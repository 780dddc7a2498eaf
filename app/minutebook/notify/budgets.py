"""Tell once when a client has used 80% of its month's budget, and once when it has used all."""

from collections.abc import Iterable

from minutebook.common.clock import DAY
from minutebook.common.text import duration
from minutebook.models import Budget
from minutebook.notify.notifier import Notifier

LOOK_SECONDS = 300
_PERCENTS = (100, 80)


async def tell_of_budgets(notifier: Notifier, budgets: Iterable[Budget], now: int) -> None:
    for budget in budgets:
        reached = (
            percent for percent in _PERCENTS if budget.billed_minutes * 100 >= budget.hours * 60 * percent
        )
        if percent := next(reached, None):
            used = f"{duration(budget.billed_minutes)} of {budget.hours:g} hours"
            text = f"{budget.client}: {used} in {budget.month}"
            key = f"budget {budget.client} {budget.month} {budget.hours} {percent}"
            await notifier.tell_once(key, now + 2 * DAY, f"A budget is {percent}% used", text)
