"""The command that agents run on their events, and its installation."""
