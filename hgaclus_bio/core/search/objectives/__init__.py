"""One module an objective: its score, and the local search that improves a child."""
