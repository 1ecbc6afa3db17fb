"""From cells to a row for each membership, and from those to a hypergraph."""
