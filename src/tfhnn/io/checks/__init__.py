"""Checks of a reading against the contents. They can stop it, and never choose another."""
