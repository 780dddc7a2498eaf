"""The commands. Each imports the store or the server only when it runs, to keep start-up quick."""
