"""Run the server or the collector at login, through the system's own service manager."""
