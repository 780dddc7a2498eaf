"""Reports: read the store, let the timeline do the sums, and format the answer."""
