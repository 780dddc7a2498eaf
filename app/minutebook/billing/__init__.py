"""From minutes to a bill. Nothing here reads or writes the store."""
