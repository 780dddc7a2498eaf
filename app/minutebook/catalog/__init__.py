"""The list of sessions, in which stored rows and live ones are merged."""
