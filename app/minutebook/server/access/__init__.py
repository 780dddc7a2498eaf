"""Who is asking, and whether a route is open to them."""
