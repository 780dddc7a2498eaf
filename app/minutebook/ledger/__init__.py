"""The ledger's operations. Each checks its input, changes the store and builds the answer."""
