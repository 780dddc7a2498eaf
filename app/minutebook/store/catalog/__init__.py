"""The queries and changes behind the list of sessions."""
