"""What an agent's module is built from."""
