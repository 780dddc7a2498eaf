"""Discovery, checkpoints, watching, and delivery to a store or a server."""
