"""Labels whose spelling may not mean a class of its own: `NA`, or `Red` beside `red`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tfhnn._typing import LabelMap
from tfhnn.exceptions import AmbiguityError, InputError, examples
from tfhnn.io.formats.values import GAPS
from tfhnn.io.reading import Reading

FEW_LABELS = 10  # among fewer, a class of one node is nothing odd


@dataclass(frozen=True)
class Spelling:
    """What the user said about the labels. See `read_labels`."""

    unknown: Sequence[str] = ()
    merge: bool = False
    exact: bool = False

    def settled(self, labels: LabelMap, account: Reading) -> LabelMap:
        known = {node: label for node, label in labels.items() if label not in self.unknown}
        if not known:
            raise InputError("it holds no labels. Fill in some")
        if n_unknown := len(labels) - len(known):
            account.details.append(f"{n_unknown:,} labels taken as unknown")
        counts = Counter(label for label in known.values() if isinstance(label, str))
        if not self.exact:
            self._check_gaps(counts)
        spellings: dict[str, list[str]] = {}
        for label, _ in counts.most_common():
            spellings.setdefault(_folded(label), []).append(label)
        alike = [found for found in spellings.values() if len(found) > 1]
        shown = ", ".join(" and ".join(map(repr, found[:3])) for found in alike[:5])
        if alike and self.merge:
            account.details.append(f"merged the labels {shown}")
            usual = {label: found[0] for found in alike for label in found}
            return {node: usual.get(label, label) for node, label in known.items()}
        if alike and not self.exact:
            same, separate = {"merge_labels": True}, {"exact_labels": True}
            cures = {"the same class": same, "separate classes": separate}
            raise AmbiguityError(f"these labels are spelled nearly alike: {shown}", cures)
        return known

    def _check_gaps(self, counts: Counter[str]) -> None:
        gaps = [label for label in counts if label in GAPS and (label != "-" or "+" not in counts)]
        n_gaps = sum(counts[label] for label in gaps)
        if n_gaps > (counts.total() < FEW_LABELS):
            words = [*self.unknown, *gaps]
            why = f"is {examples(gaps)} a class? It labels {n_gaps:,} of {counts.total():,} nodes"
            unknown = {"unknown_label": words if len(words) > 1 else words[0]}
            raise AmbiguityError(why, {"unknown": unknown, "a class": {"exact_labels": True}})


def _folded(label: str) -> str:
    """Signs stay, since they tell A+ from A- and 1 from -1."""
    words = " ".join(label.casefold().replace("_", " ").split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)[.,;:!]+$", "", words)
