"""What was done, for a stand-up."""

from typing import Literal, Unpack

from minutebook.backend.billing import BillingContext
from minutebook.billing.inputs import Inputs
from minutebook.billing.terms import ticket_keys
from minutebook.models import Summary
from minutebook.models.queries import Range
from minutebook.reports.summary import summarize
from minutebook.timeline.work import Query, Work


class SummaryMethods(BillingContext):
    async def summary(self, by: Literal["day", "week"] = "day", **asked: Unpack[Range]) -> Summary:
        # Whoever has a token of their own means their own work, also as an admin.
        asked["person"] = asked.get("person") or self.caller.person
        query = self.query(asked)

        def calculate(inputs: Inputs, query: Query) -> Summary:
            def keys_of(work: Work) -> tuple[str, ...]:
                return ticket_keys(inputs.clients.terms.get(inputs.clients.of_work(work)))

            return summarize(inputs.work, query, by, inputs.descriptions.title, keys_of)

        found = await self.with_totals(query, calculate)
        found.notice = await self.notice_for(query)
        return found
