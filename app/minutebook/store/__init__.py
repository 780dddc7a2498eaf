"""Tables, engines, the writer and the queries. All SQL is here."""
