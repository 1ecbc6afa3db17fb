"""What a fit tells and saves, and predictions as the columns of a table."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError


def tell_and_save(model: Any, args: Namespace) -> None:
    if vars(args).get("positive") is not None and model.summary_:
        model.summary_ = model.summary_.about(_positive(model, args))
    say(model.summary_ or "There are too few labels to estimate the accuracy.")
    if args.save:
        with suppress(BrokenPipeError):  # a pipe's reader may leave; the other outputs are due
            model.save(args.save)


def _positive(model: Any, args: Namespace) -> object:
    """Of two classes, the one that was named now or at the fit, or else the rarer."""
    legend, named = model.target_.legend, vars(args).get("positive")
    if not legend:
        if named is not None:
            raise InputError("--positive names one of two classes. Leave it out")
        return None
    from tfhnn.targets.classes import positions_among

    chosen = getattr(model.summary_, "positive", None)
    chosen = legend["positive"] if chosen is None else chosen
    return model.classes_.tolist()[
        chosen if named is None else positions_among(model.classes_, [named])[0]
    ]


def of_classes(
    model: Any, proba: Any, uninformed: Any, args: Namespace, title: str
) -> dict[str, Any]:
    import numpy as np

    from tfhnn.io.writers import as_column
    from tfhnn.targets.label_sets import LabelSets

    classes, informed = as_column(model.classes_.astype(object)), as_column(~uninformed)

    def known(column: Any) -> Any:
        return column.zip_with(informed, column.clear(len(column)))

    def rounded(values: Any) -> Any:
        return np.where(uninformed, 0, values.astype(float).round(4))

    if isinstance(model.target_, LabelSets):
        columns = {f"{title}s": known(_as_lists(proba > 0.5, classes))}
        titles = (f"probability of {label}" for label in classes)
        columns |= dict(zip(titles, map(rounded, proba.T), strict=True))
    else:
        columns = {
            title: known(classes.gather(proba.argmax(1))),
            "probability": rounded(proba.max(1)),
        }
    if args.coverage is not None:
        columns["possible_labels"] = _as_lists(proba >= model.threshold(args.coverage), classes)
    if (positive := _positive(model, args)) is not None:
        risk = proba[:, model.classes_.tolist().index(positive)]
        columns[f"probability of {positive}"] = risk.astype(float).round(6)
    return columns


def of_numbers(model: Any, values: Any, args: Namespace) -> dict[str, Any]:
    """`values` has each row's number, and the two ends of its interval."""
    import numpy as np
    import polars as pl

    say(f"From low to high is a {100 * (args.coverage or 0.9):g}% interval.")
    # Digits far below the model's error are noise. A known number keeps all of its own.
    guessed = values[:, 1] < values[:, 2]
    digits = 3 - int(np.floor(np.log10(model.summary_.mae or model.target_.spread)))
    values[guessed] = values[guessed].round(digits)
    named = zip(("prediction", "low", "high"), values.T, strict=True)
    return {name: pl.Series(column, nan_to_null=True) for name, column in named}


def _as_lists(sets: Any, classes: Any) -> Any:
    import numpy as np
    import polars as pl

    keys = np.packbits(sets, 1).view(f"V{-(-sets.shape[1] // 8)}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)  # few differ
    names = np.array(classes.to_list(), object)
    distinct = [names[row].tolist() for row in sets[first]]
    return pl.Series(distinct, dtype=pl.List(classes.dtype)).gather(which)
