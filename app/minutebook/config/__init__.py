"""The settings, and where Minutebook keeps its own files."""
