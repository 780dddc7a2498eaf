"""Where deliveries and hook events come in: minutes go to the ledger, and signals to the bridge."""
