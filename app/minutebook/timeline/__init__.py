"""Minutes to blocks to days, as arithmetic on spans. No I/O, and no formatting."""
