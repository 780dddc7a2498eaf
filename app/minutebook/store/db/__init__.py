"""Engines, the writer, the schema and its tables, and copies of a whole store."""
