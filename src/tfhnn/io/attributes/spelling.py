"""What the cells of labels mean: lists, numbers, `NA`, or `Red` beside `red`."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from tfhnn._typing import LabelMap
from tfhnn.exceptions import AmbiguityError, InputError, examples
from tfhnn.io.formats.values import GAPS, as_numbers, decimal_mark, numbers_in
from tfhnn.io.groups.lists import Lists
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess.lists import NEEDED, lists_in, lists_unasked
from tfhnn.io.reading import Reading

FEW_LABELS = 10  # among fewer, a class of one node is nothing odd


@dataclass(frozen=True)
class Spelling:
    """What the user said about the labels. See `read_labels`."""

    unknown: Sequence[str] = ()
    merge: bool = False
    exact: bool = False
    separator: Sequence[str] = ()
    several: bool = False
    numbers: bool = False
    decimal: str | None = None

    def parsed(self, table: pl.DataFrame, name: str, mark: str, account: Reading) -> pl.Series:
        """A column of labels as ids, lists or numbers. `mark` separates the table's cells."""
        cells = table[name]
        if cells.dtype == pl.String and self.unknown:
            if n_unknown := cells.is_in(self.unknown).sum():
                account.details.append(f"{n_unknown:,} labels taken as unknown")
            cells = cells.replace(self.unknown, None)
        if self.numbers:
            decimal = decimal_mark([cells], self.decimal, mark)
            if (
                cells.dtype == pl.String
                and cells.count()
                and not as_numbers(cells, decimal).count()
            ):
                raise InputError(
                    f"column {name!r} holds no numbers, but {examples(cells.drop_nulls())}. Remove "
                    "any units, or for classes use `tfhnn classify` or NodeClassifier"
                )
            return numbers_in(table.with_columns(cells), name, decimal)
        if (lists := self._lists(cells)) is None:
            if cells.dtype.is_nested():
                raise InputError(f"column {name!r} holds {cells.dtype}. Give labels or lists")
            return as_ids(cells, account.from_file)
        account.layout.append(f"several labels in {lists}")
        cells, item = lists.split(cells.replace("[]", "") if lists.marks else cells), pl.element()
        if account.from_file or cells.dtype == pl.List(pl.String):
            item = item.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)
        return cells.cast(pl.List(cells.dtype.inner)).list.eval(item.drop_nulls())  # type: ignore[attr-defined]

    def _lists(self, cells: pl.Series) -> Lists | None:
        if cells.dtype != pl.String or self.separator:
            return lists_in(cells, self.separator, NEEDED)
        if self.exact:
            return None
        return lists_in(cells, (), NEEDED) if self.several else lists_unasked(cells)

    def settled(self, labels: LabelMap, account: Reading) -> LabelMap:
        if any(isinstance(label, list) for label in labels.values()):
            items = {(node, i): one for node, some in labels.items() for i, one in enumerate(some)}
            lists: LabelMap = {node: [] for node in labels}
            for (node, _), label in self.settled(items, account).items():
                lists[node] += [label] * (label not in lists[node])
            return lists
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
            why = f"is {examples(gaps)} a class? It is {n_gaps:,} of the {counts.total():,} labels"
            unknown = {"unknown_label": words if len(words) > 1 else words[0]}
            raise AmbiguityError(why, {"unknown": unknown, "a class": {"exact_labels": True}})


def _folded(label: str) -> str:
    """Signs stay, since they tell A+ from A- and 1 from -1."""
    words = " ".join(label.casefold().replace("_", " ").split())
    return re.sub(r"(?<=\d)\.0+$|(?<=\w)[.,;:!]+$", "", words)
