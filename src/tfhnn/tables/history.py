"""All that a table model remembers: the main table's rows and labels, and the related tables."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn._runtime.memory import row_blocks
from tfhnn._typing import Dense, Indices
from tfhnn.model_selection.folds import Labels
from tfhnn.persistence.state import stored
from tfhnn.tables.keys import Kind
from tfhnn.tables.related import Related
from tfhnn.tables.rows import Rows, Schema
from tfhnn.tables.source import Source
from tfhnn.targets.base import Target
from tfhnn.targets.families import Multinomial


@stored("history", "schema", "own", "related", "n_named", "delay", "title", "outputs", "prior")
@dataclass(frozen=True)
class History:
    """The values of `own` are the followed columns, a 1 where there is a label, and the label.

    Its kinds after the first `n_named` were found. `title` names the labels, if there are any, and
    `outputs` their columns.

    With no time, the rows are put in a random order and each hears the labels before it, as in
    CatBoost. No label can then reach its own row, even through the total of its group.
    """

    schema: Schema
    own: Source
    related: Related
    n_named: int
    delay: float
    title: str | None
    outputs: tuple[str, ...]
    prior: Dense

    @property
    def named(self) -> tuple[Kind, ...]:
        return self.own.kinds[: self.n_named]

    def read(self, frame: pl.DataFrame) -> Rows:
        """New rows. With no time, they come after all others."""
        return self.placed(self.schema.read(frame))

    def placed(self, rows: Rows) -> Rows:
        rows = rows if self.schema.time else replace(rows, times=np.full(len(rows), np.inf))
        return self.related.routed(rows)

    def reversed(self) -> "History":
        """With no time: in the opposite order, so each row hears the labels that it did not."""
        return replace(self, own=self.own.holding(self.own.rows.reversed()))

    def updated(self, frame: pl.DataFrame, labels: Labels) -> "History":
        """With these rows. A dated one that is here already counts once, with its latest label."""
        old, new = self.own.rows, self.read(frame).beside(label_values(labels, frame.height))
        labelled, unlabelled = new[labels.rows], new.without(labels.rows)
        if self.schema.time is None:
            rows = old + (labelled if self.title else new)
            order = np.arange(len(rows), dtype=float)
            return replace(self, own=self.own.holding(replace(rows, times=order)))
        first = int(self.own.before(new.times.min(initial=np.inf, keepdims=True))[0])
        recent, width = old[first:], self.schema.n_followed
        unmatched = labelled.without(self._found(labelled, recent, width))
        recent = recent.without(self._found(recent, labelled, width))
        # A row that awaits its label may have had its numbers corrected meanwhile.
        awaiting = np.flatnonzero(~self.schema.has_label(recent))
        recent = recent.without(awaiting[self._found(recent[awaiting], unmatched, 0)])
        unlabelled = unlabelled.without(self._found(unlabelled, recent, width))
        return replace(self, own=self.own.holding(old[:first] + recent + labelled + unlabelled))

    def _found(self, rows: Rows, among: Rows, width: int) -> Indices:
        """By time, the main table's own ids, and the first `width` values."""
        ids = self.schema.key_names
        ours, theirs = (Rows(r.times, r.keys[ids], r.values[:, :width]) for r in (rows, among))
        return ours.found_in(theirs)


def label_values(labels: Labels, n_rows: int) -> sp.csr_array:
    """For each row, a 1 if it has a label, and the encoded label."""
    target, outputs = labels.target, outputs_of(labels.target)
    parts = [labels[part] for part in row_blocks(len(labels), target.width)] or [labels]
    ones = (np.c_[np.ones(len(part), np.float32), part.encoded[:, outputs]] for part in parts)
    values = sp.vstack([sp.csr_array(part) for part in ones], format="csr")
    starts = np.zeros(n_rows + 1, values.indptr.dtype)
    starts[labels.rows + 1] = np.diff(values.indptr)
    return sp.csr_array(
        (values.data, values.indices, starts.cumsum(out=starts)), (n_rows, values.shape[1])
    )


def outputs_of(target: Target) -> slice:
    """Of two classes, the second says it all."""
    return slice(isinstance(target.family, Multinomial) and target.width == 2, None)
