"""What is computed for each node, with no training."""
