"""Tables, engines, the writer, queries and retention. All SQL is here."""
