"""Check a new correction, and work out what it does to the amounts."""
