"""How many clusters there are, how stable they are, and how sure each row's place is."""
