"""Turn the timeline's results into the answers of the reports."""
