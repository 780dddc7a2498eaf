"""From minutes to a bill: clients' terms, shares, timesheets and their exports."""
