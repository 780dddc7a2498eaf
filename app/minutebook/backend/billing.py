"""What the methods on timesheets, clients, corrections and statements share."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from minutebook.backend.context import BackendContext
from minutebook.billing.corrections.drafts import DAYS_AHEAD
from minutebook.billing.inputs import Inputs
from minutebook.common.clock import MINUTE, MINUTES_A_DAY, local_time
from minutebook.common.values import MAX_DAYS
from minutebook.store.billing import gaps, inputs
from minutebook.store.billing.gaps import Gaps
from minutebook.timeline.period import Period
from minutebook.timeline.spans import Span
from minutebook.timeline.work import Query

T = TypeVar("T")


class BillingContext(BackendContext):
    async def with_inputs(self, query: Query, work_out: Callable[[Inputs], T]) -> T:
        """Calculate from all that a bill for this query depends on."""
        return await self.calculate(
            lambda connection: self.read_inputs(connection, query),
            lambda stored: work_out(self.inputs_of(stored)),
        )

    async def with_totals(self, query: Query, work_out: Callable[[Inputs, Query], T]) -> T:
        """As `with_inputs`, for a report that shows swept days. `work_out` gets a query that has them."""
        return await self.calculate_with_totals(
            query, self.read_inputs, lambda stored, whole: work_out(self.inputs_of(stored), whole)
        )

    def read_inputs(self, connection: Any, query: Query) -> inputs.StoredInputs:
        return inputs.read(connection, query, self.settings.scripts_are_attended)

    def inputs_of(self, stored: inputs.StoredInputs) -> Inputs:
        return Inputs.of(stored, self.settings, self.clock())

    def read_gaps(self, connection: Any, query: Query) -> Gaps:
        """What the checks need, beside the inputs. The query must have its swept days."""
        return gaps.read(connection, query, self.settings, self.clock())

    async def period_of(self, span: Span, zone: ZoneInfo) -> Period:
        """The days of this span on which there can be any time."""
        now = self.clock() // MINUTE
        latest = now + DAYS_AHEAD * MINUTES_A_DAY
        first_stored = await self.store.read(inputs.first_minute)
        # An open start goes back only as far as there is time.
        start = min(span[0] or first_stored or now, latest)
        end = max(min(span[1] - 1, latest), start)
        last = local_time(end, zone).date()
        return Period(max(local_time(start, zone).date(), last - timedelta(MAX_DAYS)), last, zone)
