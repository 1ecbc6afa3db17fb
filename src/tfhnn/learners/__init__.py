"""Small models on rows of numbers, which know nothing of hypergraphs."""
