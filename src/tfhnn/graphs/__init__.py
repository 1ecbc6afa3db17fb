"""Labelling whole hypergraphs."""
