"""The report's sections on how good the model is, all from the summary's held-out labels."""

from typing import Any

import numpy as np

from tfhnn._typing import Indices
from tfhnn.report import charts
from tfhnn.report.subject import Subject
from tfhnn.targets.numbers import NumberSummary, amount
from tfhnn.targets.summary import ClassSummary, Summary

MOST_CLASSES = 15  # in the confusion matrix
MOST_LISTED = 30  # in the table of classes
TOPS = 0.01, 0.05, 0.1, 0.25, 0.5

Sections = dict[str, Any]


def results(subject: Subject) -> Sections:
    summary = subject.answers.summary
    if summary is None or summary.score is None:
        return {}
    found: Sections = {"scores": charts.scores(summary)}
    if isinstance(summary, NumberSummary):
        return found | _errors(summary)
    truth, proba = subject.answers.target.encode(summary.truth) > 0, summary.predictions
    if not isinstance(summary, ClassSummary):
        calibration = charts.calibration(truth.ravel(), proba.ravel(), "a label")
        return found | {"by_class": _by_class(truth, proba > 0.5), "calibration": calibration}
    guess = proba.argmax(1)
    right = guess == summary.truth
    found["by_class"] = _by_class(truth, guess[:, None] == np.arange(proba.shape[1]))
    found["calibration"] = charts.calibration(right, proba.max(1), "its answer")
    if subject.degrees is not None:
        found["by_degree"] = charts.by_degree(right, subject.degrees[summary.rows])
    return found | _confusion(summary, guess) | (_lift(summary) if summary.auc else {})


def _by_class(truth: np.ndarray, chosen: np.ndarray) -> list[tuple]:
    """A class, its share, its recall and its precision. None is a share of nothing."""
    hits, counts, named = (truth & chosen).sum(0), truth.sum(0), chosen.sum(0)
    return [
        (i, counts[i] / len(truth), *(hits[i] / n if n else None for n in (counts[i], named[i])))
        for i in np.argsort(-counts, kind="stable")[:MOST_LISTED].tolist()
    ]


def _confusion(summary: Summary, guess: Indices) -> Sections:
    shown: Indices = np.arange(n_classes := summary.predictions.shape[1])
    if n_classes > MOST_CLASSES:
        shown = np.argsort(-np.bincount(summary.truth, minlength=n_classes), kind="stable")[
            : MOST_CLASSES - 1
        ]
    place = np.full(n_classes, len(shown))  # the other classes share the last row and column
    place[shown] = np.arange(len(shown))
    confusion = np.zeros((place.max() + 1,) * 2)
    each = (
        summary.scope.n_effective if summary.scope and summary.scope.bias else len(guess)
    ) / len(guess)
    np.add.at(confusion, (place[summary.truth], place[guess]), each)
    return {"shown": shown.tolist(), "confusion": confusion.round().astype(int).tolist()}


def _lift(summary: ClassSummary) -> Sections:
    """Each top share, with its precision, its recall and its lift."""
    rate, shares = np.mean(summary.truth == summary.positive), np.linspace(0, 1, 101)
    precision = np.array([0, *map(summary.precision_at, shares[1:].tolist())])
    recall = np.minimum(
        precision * np.ceil(shares * len(summary.truth)) / len(summary.truth) / rate, 1
    )
    steps = [round(100 * top) for top in TOPS if top * summary.n_labels >= 10]
    tops = [(shares[i], precision[i], recall[i], precision[i] / rate) for i in steps]
    return {"lift": charts.lift(shares, recall), "tops": tops}


def _errors(summary: NumberSummary) -> Sections:
    truth, predicted = summary.truth, summary.predictions
    errors, shares = np.abs(truth - predicted), (0.5, 0.8, 0.95)
    levels = []
    for rows in np.array_split(np.argsort(predicted), int(np.clip(summary.n_labels // 20, 1, 5))):
        figures = (
            *predicted[rows][[0, -1]],
            predicted[rows].mean(),
            truth[rows].mean(),
            errors[rows].mean(),
        )
        levels.append([*map(amount, figures)])
    within = dict(zip(shares, map(amount, np.quantile(errors, shares)), strict=True))
    return {"errors": charts.errors(truth, predicted), "within": within, "levels": levels}
