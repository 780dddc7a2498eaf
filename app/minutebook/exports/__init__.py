"""Output for other programs. Users' text stays text in each of them."""
