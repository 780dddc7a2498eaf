"""Deliver this machine's work to a server, and keep back what isn't shared."""
