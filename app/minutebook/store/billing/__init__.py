"""Clients, corrections and statements, and the one read that a bill starts from."""
