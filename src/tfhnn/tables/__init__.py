"""Estimators for a table whose rows share ids. docs/method.md explains their design."""
