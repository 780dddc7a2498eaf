"""The sweep: how far it has got, what it deletes, and the totals that it keeps."""
