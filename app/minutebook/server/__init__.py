"""The Litestar app, its routes, guards and background jobs."""
