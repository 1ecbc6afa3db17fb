"""Refusing labels that are no classes: amounts, or several labels in one."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

from tfhnn.errors import AmbiguityError, examples

FEW_CLASSES = 20  # so few distinct numbers may well be grades
_EXACT = {"a class for each as it stands": {"exact_labels": True}}


def check_classes(labels: Sequence[Any]) -> None:
    distinct = list(dict.fromkeys(labels))
    if _are_amounts(distinct, len(labels)):
        raise AmbiguityError(
            f"the labels look like amounts, not classes: {len(labels):,} hold {len(distinct):,} "
            f"different numbers, such as {examples(distinct)}. A classifier predicts no numbers, "
            "so put them into a few ranges",
            _EXACT,
        )
    if several := _lists([label for label in distinct if isinstance(label, str)]):
        raise AmbiguityError(
            f"{examples(several, 1)} looks like several labels, and a classifier predicts one. "
            "Keep one for each",
            _EXACT,
        )


def _are_amounts(distinct: list[Any], n_labels: int) -> bool:
    """Whole numbers may be codes, which recur, or else fill the range that they span."""
    if len(distinct) <= FEW_CLASSES:
        return False
    numbers = [number for number in map(_as_number, distinct) if math.isfinite(number)]
    if len(numbers) < 0.9 * len(distinct):
        return False
    if not all(number.is_integer() for number in numbers):
        return len(distinct) > 0.1 * n_labels
    return len(distinct) > 0.7 * n_labels and max(numbers) - min(numbers) > 3 * len(distinct)


def _as_number(label: Any) -> float:
    """Near enough for this purpose, whichever of point and comma is the decimal mark."""
    text = re.sub(r"[$€£¥%\s]|[.,](?=\d{3}[.,])", "", str(label)).replace(",", ".")
    return float(text) if re.fullmatch(r"[+-]?\d*\.?\d+(e[+-]?\d+)?", text) else math.nan


def _lists(labels: list[str]) -> list[str]:
    """Commas are common in names, so their parts must also be found in other labels."""
    parts = {label: [part.strip() for part in label.split(",")] for label in labels}
    count = Counter(part for found in parts.values() for part in {*found})
    return [
        label
        for label, found in parts.items()
        if re.search(r"\w\s*[|;]\s*\w|^\[['\"].*,.*\]$", label)
        or (len(found) > 1 and all(count[part] > 1 for part in found) and {*found} & parts.keys())
    ]
