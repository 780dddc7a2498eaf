"""Added time from a calendar or a CSV file."""
