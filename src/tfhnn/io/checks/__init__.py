"""Checks of a reading against the contents. They can stop it, and never choose another.

- `lines`: whether text with no header is one group a line.
- `columns`: whether a table's contents bear out its guessed columns.
- `memberships`: whether the result can be meant.
"""
