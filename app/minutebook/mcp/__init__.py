"""The tools that an agent can call over MCP."""
