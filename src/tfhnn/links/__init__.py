"""Scoring, completing and proposing hyperedges."""
