"""State that outlives the server: the notes that hooks leave, and the processes behind them."""
