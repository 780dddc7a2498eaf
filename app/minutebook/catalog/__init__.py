"""The one place where the ledger and the bridge meet."""
