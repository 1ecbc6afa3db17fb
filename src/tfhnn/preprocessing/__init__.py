"""Joining labels and features to the nodes of a hypergraph, and encoding columns."""
