"""OpenCode, in versions 1 and 2."""

from minutebook.agents.opencode.family import like_opencode

AGENT = like_opencode("opencode", "OpenCode")
