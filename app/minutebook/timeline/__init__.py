"""Minutes to blocks to days to timesheets. No I/O."""
