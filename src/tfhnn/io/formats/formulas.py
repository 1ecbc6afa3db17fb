"""Keeping a spreadsheet from running text in a CSV file as a formula.

An apostrophe goes in front, and our readers take it off again. Text that already has apostrophes
before a formula sign gets one more, so that no two texts are written alike.
"""

import polars as pl

_SIGN = r"\s*[=+\-@]|[\t\r]"
_NUMBER = r"^[+-]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def escaped(text: pl.Expr) -> pl.Expr:
    runs = text.str.contains(f"^'*({_SIGN})") & ~text.str.contains(_NUMBER)
    return pl.when(runs).then(text.str.replace("^", "'")).otherwise(text)


def unescaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace(f"^'('*({_SIGN}))", "${1}")
