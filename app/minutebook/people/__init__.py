"""The people who share a server: their tokens, and who a caller is."""
