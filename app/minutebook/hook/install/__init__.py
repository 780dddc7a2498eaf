"""Put the hook into an agent's settings, or take it out."""
