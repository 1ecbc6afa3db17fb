"""The report's charts, as SVG. They hold none of the user's text."""

from io import StringIO
from typing import cast

import numpy as np
from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tfhnn._typing import Dense, Doubles, Indices, Mask
from tfhnn.targets.summary import Summary

ACCENT, GREY = "#3b8bd0", "#9aa0a8"  # both show on a light page and on a dark one
FEW_NODES = 20
MOST_RANGES = 8
MOST_POINTS = 600


def scores(summary: Summary) -> Markup:
    shares = {"this model": summary.score, "without the groups": summary.features_only}
    shares["one answer for all"] = summary.baseline
    shown = {name: share for name, share in shares.items() if share is not None}
    axes = _axes(0.45 * len(shown), xlim=(0, 1.15), xticks=[])
    bars = axes.barh(list(shown), np.clip([*shown.values()], 0, 1), color=[ACCENT, GREY, GREY])
    axes.bar_label(bars, [f"{share:z.1%}" for share in shown.values()], padding=4)
    axes.invert_yaxis()
    return _svg(axes)


def lift(shares: Doubles, recall: Doubles) -> Markup:
    labels = {"xlabel": "share checked, likeliest first", "ylabel": "true cases found"}
    axes = _diagonal(**labels)
    axes.plot(shares, recall, color=ACCENT, linewidth=2, clip_on=False)
    return _svg(axes)


def errors(truth: Doubles, predicted: Doubles) -> Markup:
    some = slice(None, None, len(truth) // MOST_POINTS + 1)
    axes = _axes(3.4, xlabel="predicted", ylabel="true")
    axes.scatter(predicted[some], truth[some], 9, ACCENT, alpha=0.45, linewidths=0)
    ends = predicted.min(), predicted.max()
    axes.plot(ends, ends, "--", color=GREY, linewidth=1)
    return _svg(axes)


def by_degree(right: Mask, degrees: Indices) -> Markup:
    cap = np.sort(degrees)[-FEW_NODES:][0]  # the last range is open, so that it holds enough nodes
    base = max(2, int(np.ceil(cap ** (1 / (MOST_RANGES - 2)))))
    tops = np.array([0, *base ** np.arange(MOST_RANGES - 1)])  # 0, 1, 2, 3-4, 5-8, ...
    bins, shares = np.searchsorted(tops, np.minimum(degrees, cap)), {}
    for chosen in (bins == number for number in np.unique(bins)):
        low, high = degrees[chosen].min(), degrees[chosen].max()
        end = "" if low == high else "+" if high >= cap else f"\u2013{high}"
        shares[f"{low}{end}\n{chosen.sum():,}"] = right[chosen].mean()
    axes = _axes(3, ylim=(0, 1.1), yticks=[], xlabel="groups that a node is in, and such nodes")
    axes.bar_label(axes.bar(list(shares), list(shares.values()), 0.7, color=ACCENT), fmt="{:.0%}")
    return _svg(axes)


def calibration(right: Mask, stated: Dense, of: str) -> tuple[Markup, float]:
    """The share of right answers against their stated probability, and the mean gap."""
    tenths = np.minimum(stated * 10, 9).astype(int)
    _, which, counts = np.unique(tenths, return_inverse=True, return_counts=True)
    said, found = (np.bincount(which, values) / counts for values in (stated, right))
    axes = _diagonal(
        xlabel=f"probability that the model gave {of}", ylabel="how often it was right"
    )
    axes.scatter(said, found, 15 + 200 * counts / counts.max(), ACCENT, clip_on=False)
    return _svg(axes), float(np.average(np.abs(said - found), weights=counts))


def _diagonal(**settings: object) -> Axes:
    axes = _axes(3, xlim=(0, 1), ylim=(0, 1), **settings)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return axes


def _axes(height: float, **settings: object) -> Axes:
    axes = Figure((5, height), layout="constrained").add_subplot(frame_on=False, **settings)
    axes.tick_params(length=0)
    return axes


def _svg(axes: Axes) -> Markup:
    # Text stays text, for the style sheet to colour. The salt makes each run's page the same.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tfhnn"}):
        no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure, page = cast(Figure, axes.figure), StringIO()
        figure.savefig(page, format="svg", transparent=True, metadata=no_metadata)
    return Markup("<svg" + page.getvalue().partition("<svg")[2])
