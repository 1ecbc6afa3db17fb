"""One prediction, split among its causes in the label's own units."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from tfhnn._typing import Dense, Doubles
from tfhnn.exceptions import InputError, printable
from tfhnn.targets.classes import positions_among

SCHEMA: dict[str, Any] = {"kind": str, "id": str, "contribution": float, "value": str}


@dataclass(frozen=True)
class Output:
    """What is explained: the number, or the probability of the class at `position`."""

    target: Any
    position: int

    @classmethod
    def of(cls, target: Any, prediction: Dense, label: Hashable | None) -> Self:
        if label is None:
            return cls(target, int(prediction.argmax()))
        if target.numeric:
            raise InputError("a number has no class to explain. Leave out the label")
        return cls(target, int(positions_among(target.classes, [label])[0]))

    @property
    def label(self) -> Hashable | None:
        return None if self.target.numeric else self.target.classes.tolist()[self.position]

    def __call__(self, predictions: Dense) -> Doubles:
        if self.target.numeric:
            return self.target.decode(predictions)
        return predictions[:, self.position].astype(float)


@dataclass(frozen=True)
class Attribution:
    """How a prediction comes to differ from the `baseline`, which is that of an unknown item.

    Attributes
    ----------
    label : class or None
        The class whose probability is the `prediction`. None for a number.
    effects : Polars data frame
        Each row has a `kind`, an `id`, a `contribution` and perhaps a `value`. With ``k=None``, the
        rows "feature", "kind" and "label" add up to the difference. The rows "group", and again the
        rows "neighbour", divide up the rows "kind".
    """

    node: Hashable
    label: Hashable | None
    prediction: float
    baseline: float
    effects: pl.DataFrame

    probability = property(lambda self: self.prediction)

    @property
    def headline(self) -> str:
        if self.label is None:
            return f"{self.node}: {self.prediction:.5g}, from a baseline of {self.baseline:.5g}"
        shares = f"{self.prediction:.1%}, from a baseline of {self.baseline:.1%}"
        return f"{self.node}: {self.label} with probability {shares}"

    def __str__(self) -> str:
        lines = [self.headline]
        for kind, name, effect, value in self.effects.iter_rows():
            amount = f"{effect:+.3g}" if self.label is None else f"{100 * effect:+.1f} points"
            lines.append(f"{amount:>14}  {kind:10} {name}" + f" = {value}" * (value is not None))
        return printable("\n".join(lines))


def effects_of(
    kind: str,
    ids: Sequence | np.ndarray,
    effects: np.ndarray,
    k: int | None,
    values: Sequence | None = None,
) -> pl.DataFrame:
    """The `k` largest, whether for or against."""
    rows = np.argsort(-np.abs(effects), kind="stable")[:k].tolist()
    shown = (None if values is None else values[row] for row in rows)
    texts = [f"{v:.6g}" if isinstance(v, float) else None if v is None else str(v) for v in shown]
    columns = [kind] * len(rows), [str(ids[row]) for row in rows], effects[rows], texts
    return pl.DataFrame(dict(zip(SCHEMA, columns, strict=True)), SCHEMA)


def adding_up(effects: Doubles, total: float) -> Doubles:
    """Causes that overlap or interact do not add up. Each bears the gap by its size."""
    sizes = np.abs(effects) + 1e-30
    return effects + (total - effects.sum()) * sizes / sizes.sum()
