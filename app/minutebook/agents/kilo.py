"""Kilo, a fork of OpenCode. Its command and its editor extension share one database."""

from minutebook.agents.opencode import like_opencode

AGENT = like_opencode("kilo", "Kilo")
