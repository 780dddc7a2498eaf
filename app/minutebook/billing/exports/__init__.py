"""A timesheet as a file."""
