"""Labels and features, and joining them to a hypergraph."""
