"""The report's sections on how well a model does, from the labels that it did not train on."""

from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tfhnn.report import charts
from tfhnn.report.markup import section, tag
from tfhnn.summary import Summary

MOST_CLASSES = 15  # in the confusion matrix
MOST_RANGES = 8  # of degrees
FEW_NODES = 20


def accuracy(summary: Summary) -> Element:
    shares = {
        "this model": summary.accuracy,
        "features only": summary.features_only_accuracy,
        "majority class": summary.majority_accuracy,
    }
    chart = charts.bars({name: share for name, share in shares.items() if share is not None})
    note = f"On {len(summary.truth):,} labels ({summary.method})."
    chosen = ", ".join(f"{name}={value}" for name, value in summary.settings.items())
    footer = tag("p", f"Macro-F1: {summary.macro_f1:.1%}. Settings: {chosen}.")
    return section("Accuracy", note, chart, footer)


def confusion(summary: Summary, classes: list[str]) -> Element:
    shown = np.arange(len(classes))
    if len(classes) > MOST_CLASSES:
        shown = commonest(summary.truth, len(classes))[: MOST_CLASSES - 1]
    names = [classes[i] for i in shown]
    if len(shown) < len(classes):
        names.append(f"({len(classes) - len(shown):,} other classes)")
    place = np.full(len(classes), len(shown))
    place[shown] = np.arange(len(shown))
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (place[summary.truth], place[summary.proba.argmax(1)]), 1)
    note = "A row is the true label, and a column the model's answer."
    return section("Confusion matrix", note, charts.matrix(names, counts), wide=True)


def commonest(y: Any, n_classes: int) -> Any:
    return np.argsort(-np.bincount(y, minlength=n_classes), kind="stable")


def by_degree(summary: Summary, degrees: Any) -> Element:
    degrees = degrees[summary.rows]
    cap = np.sort(degrees)[-FEW_NODES:][0]  # the last range is open, so that it holds enough nodes
    base = 2
    while base ** (MOST_RANGES - 2) < cap:
        base += 1
    tops = np.array([0, *base ** np.arange(MOST_RANGES - 1)])  # 0, 1, 2, 3-4, 5-8, ...
    bins = np.searchsorted(tops, np.minimum(degrees, cap))
    used, counts, (shares,) = _means(bins, _right(summary))
    ranges = [(degrees[bins == i].min(), degrees[bins == i].max()) for i in used]
    names = [f"{low}\u2013{high}" if low < high else f"{low}" for low, high in ranges]
    names[-1] = names[-1].split("\u2013")[0] + "+" * int(ranges[-1][0] < ranges[-1][1])
    note = "A node in no group has only its features to go by."
    return section("Accuracy by degree", note, charts.columns(names, shares, counts))


def calibration(summary: Summary) -> Element:
    stated = summary.proba.max(1)
    tenths = np.minimum(stated * 10, 9).astype(int)
    _, counts, (said, right) = _means(tenths, stated, _right(summary))
    gap = np.average(np.abs(np.subtract(said, right)), weights=counts)
    note = (
        f"How often the answer was right. The mean gap from the diagonal is {100 * gap:.1f} points."
    )
    return section("Calibration", note, charts.reliability(said, right, counts))


def _right(summary: Summary) -> Any:
    return summary.proba.argmax(1) == summary.truth


def _means(bins: Any, *values: Any) -> tuple[Any, list[int], list[list[float]]]:
    """The bins that are not empty, their sizes, and the mean of each of `values` in them."""
    used, which, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return used, counts.tolist(), [(np.bincount(which, v) / counts).tolist() for v in values]
