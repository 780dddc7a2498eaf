"""A stint is a spell of work as the user sees it: a turn, and those that follow it without a break."""

from typing import NamedTuple

from minutebook.common.clock import SECOND
from minutebook.protocol import Outcome

# A queued prompt, or a subagent's report, starts the next turn well within this.
BREAK = 3 * SECOND


class Stint(NamedTuple):
    began_at: int
    ended_at: int | None = None
    outcome: Outcome | None = None

    def ended(self, at: int, outcome: Outcome) -> "Stint":
        return Stint(self.began_at, max(at, self.began_at), outcome)

    def ended_near(self, at: int) -> bool:
        return self.ended_at is not None and abs(at - self.ended_at) < BREAK


def stint_of_turn(previous: Stint | None, started_at: int) -> Stint:
    """The stint that a new turn belongs to."""
    if previous and previous.ended_near(started_at) and previous.outcome != "cancelled":
        return Stint(previous.began_at)
    return Stint(started_at)
