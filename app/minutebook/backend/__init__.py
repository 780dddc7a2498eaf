"""Every report and change that a command or a route can ask for, on a store or through a server."""
