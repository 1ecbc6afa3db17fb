"""Labelling nodes."""
