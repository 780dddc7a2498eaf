"""One module per agent: where its files are, and which of their records are work."""

from minutebook.agents import claude, codex, gemini, qwen

AGENTS = {module.AGENT.name: module.AGENT for module in (claude, codex, gemini, qwen)}
