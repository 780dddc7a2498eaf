"""Draft a statement, write the client's copy, and find what has changed since."""
