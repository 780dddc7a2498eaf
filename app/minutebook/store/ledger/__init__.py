"""Sessions and what is kept of each: their rows, folders, hours, requests and checkpoints."""
