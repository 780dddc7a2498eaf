"""Minutebook knows when coding agents really worked, and which are running or waiting now."""

__version__ = "0.7.0"
