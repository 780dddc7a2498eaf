"""A handler parses, calls one function and returns."""
