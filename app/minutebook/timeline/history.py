"""A public address of the client's history types, which are defined in `minutebook.models`."""

from minutebook.models import Block, Day, Entry, Evidence, HistoryPage, ProjectBlock, Totals, TotalsReport

__all__ = ["Block", "Day", "Entry", "Evidence", "HistoryPage", "ProjectBlock", "Totals", "TotalsReport"]
