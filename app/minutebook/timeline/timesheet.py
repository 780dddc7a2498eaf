"""A public address of the client's timesheet types, which are defined in `minutebook.models`."""

from minutebook.models import Account, Basis, LeftOut, Overlap, Row, Sum, Timesheet

__all__ = ["Account", "Basis", "LeftOut", "Overlap", "Row", "Sum", "Timesheet"]
