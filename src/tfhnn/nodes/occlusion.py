"""What a node's own features do: the change in its soft label when one is made typical."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from tfhnn._runtime.memory import row_blocks
from tfhnn._typing import Dense, Doubles, Indices, Matrix
from tfhnn.features.matrices import take
from tfhnn.features.node_features import NodeFeatures
from tfhnn.hypergraph import Hypergraph
from tfhnn.model_selection.folds import FINAL
from tfhnn.preprocessing.columns import TextColumn
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.stacking.pipeline import Pipeline
from tfhnn.targets.base import Target

MOST_COLUMNS = 60  # of more, none is likely to matter on its own, and trying each would be slow


class Occlusion(NamedTuple):
    names: list[str]
    effects: Doubles
    values: list[float | None]


class OwnModel:
    """The part of a pipeline that reads only a node's own features."""

    def __init__(self, pipeline: Pipeline, encoder: FeatureEncoder, target: Target) -> None:
        assert pipeline.own and pipeline.featuriser.embedding
        self.stack, self.featuriser, self.target = pipeline.own, pipeline.featuriser, target
        self.encoder, self.typical = encoder, np.zeros(encoder.n_outputs)
        if scaler := pipeline.featuriser.embedding.scaler:
            self.typical[scaler.columns] = scaler.centre

    def __call__(self, X: np.ndarray) -> Dense:
        with ExitStack() as files:
            features = NodeFeatures({}, Hypergraph([]), {}, X, self.featuriser, files)
            return self.stack.soft_labels(features, FINAL, self.target)[:, 0]

    def occlusion(self, X: Matrix, row: int, output: Callable[[Dense], Doubles]) -> Occlusion:
        """A table's number or category is one feature, and so is each word."""
        x, (sources, names) = take(X, np.array([row]), float), self._sources(words=True)
        unusual = np.unique(sources[x[0] != self.typical])
        changed = [np.empty(0)]
        for some in row_blocks(len(unusual), x.size):
            changed.append(output(self(np.where(sources == unusual[some, None], self.typical, x))))
        shown, titles, numbers = [], self.encoder.names, {*self.encoder.standardise}
        for source in unusual.tolist():
            # A category goes by the name of its output that is on, and so does an empty number.
            outputs = np.flatnonzero(sources == source).tolist()
            marks = [i for i in outputs if x[0, i] and i not in numbers] if titles else []
            value = x[0, next((i for i in outputs if i in numbers), outputs[0])].item()
            is_number = not titles or not numbers.isdisjoint(outputs)
            shown.append(
                (titles[marks[0]], None)
                if titles and marks
                else (names[source], value if is_number else None)
            )
        effects = output(self(x)) - np.concatenate(changed)
        return Occlusion([name for name, _ in shown], effects, [value for _, value in shown])

    def importances(self, X: Matrix, rows: Indices) -> dict[str, float]:
        """Each column's share in how much the soft labels move when it is shuffled."""
        sources, names = self._sources(words=False)
        if len(used := np.unique(sources)) > MOST_COLUMNS:
            return {}
        X = take(X, rows, float)
        before, others, moved = self(X), np.roll(X, len(X) // 2, 0), {}
        for source in used.tolist():
            after = self(np.where(sources == source, others, X))
            moved[names[source]] = float(np.abs(after - before).sum())
        return {name: amount / (sum(moved.values()) + 1e-12) for name, amount in moved.items()}

    def _sources(self, words: bool) -> tuple[Indices, list[str]]:
        """For each output of the encoder, a position among the names."""
        encoder, sources = self.encoder, np.arange(self.encoder.width or 0)
        names = [f"column {i}" for i in sources]
        for column, span in zip(encoder.columns or (), encoder.spans(object), strict=True):
            if words and isinstance(column, TextColumn):
                names[span[0] : span[-1] + 1] = (f"{name}, absent" for name in column.names)
            else:
                sources[span], names[span[0]] = span[0], column.name
        if encoder.flags_absent:
            names[-1] = "having features"
        return sources if encoder.kept is None else sources[encoder.kept], names
