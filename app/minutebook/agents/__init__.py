"""One module per agent: where its files are, which records are work, and what its hooks mean."""

from minutebook.agents import claude, codex, gemini, qwen

AGENTS = {module.AGENT.name: module.AGENT for module in (claude, codex, gemini, qwen)}
