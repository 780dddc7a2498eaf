"""Small things that every layer agrees on: time, ids, folders, text and their limits."""
