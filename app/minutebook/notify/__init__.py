"""Send notifications from the agent's own machine, each once."""
