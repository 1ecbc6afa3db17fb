"""Plots of relative training time (Figures 2 and 3) and of the sweep (Figure 4)."""

from collections.abc import Callable
from itertools import groupby
from statistics import fmean

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from tfhnn.reproduce.catalogue import BASELINE, NOISY_LABELS, SWEEP
from tfhnn.reproduce.results import NOISY_NOTE, Results, title

COLUMNS = 3


def figure(results: Results) -> Figure | None:
    """A panel for each data set, or None where there is no TF-HNN run to compare with."""
    if results.models[0] in SWEEP:
        return _panels(results, _sweep, "Hops", 2.6)
    if BASELINE not in results.models:
        return None
    label = f"Time to the best epoch, as a multiple of TF-HNN's. By each bar: {results.metric} in %"
    return _panels(results, _relative_times, label, 0.9 + 0.18 * len(results.models))


def _panels(
    results: Results, draw: Callable[[Axes, Results, str], None], label: str, height: float
) -> Figure:
    count = len(results.datasets)
    columns = 2 if count == 4 else min(count, COLUMNS)
    rows = -(-count // columns)
    sheet = Figure((max(4 * columns, 7), height * rows + 0.6), layout="constrained")
    for place, dataset in enumerate(results.datasets, 1):
        axes = sheet.add_subplot(rows, columns, place, title=title(dataset), xscale="log")
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes, results, dataset)
    noisy = set(results.datasets) & set(NOISY_LABELS)
    sheet.supxlabel(f"{label}\n{NOISY_NOTE}" if noisy else label, fontsize="medium")
    return sheet


def _relative_times(axes: Axes, results: Results, dataset: str) -> None:
    for model in reversed(results.models):
        if (ratio := results.relative_time(model, dataset)) is not None:
            name = results.experiment.models[model]
            bar = axes.barh(name, ratio - 1, left=1, color="C1" if ratio > 1 else "C0")
            axes.bar_label(bar, [f"{fmean(results.values(model, dataset)):.1f}"], padding=2)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(x=0.22, y=0.02)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="x", labelsize="small")
    axes.tick_params(axis="x", which="minor", labelbottom=False)


def _sweep(axes: Axes, results: Results, dataset: str) -> None:
    done = [model for model in results.models if results.values(model, dataset)]
    for alpha, group in groupby(done, lambda model: SWEEP[model]["alpha"]):
        points = {SWEEP[m]["n_hops"]: fmean(results.values(m, dataset)) for m in group}
        axes.plot(list(points), list(points.values()), "o-", label=f"alpha {alpha:g}")
    hops = sorted({SWEEP[model]["n_hops"] for model in done})
    axes.set_xticks(hops, map(str, hops))
    axes.minorticks_off()
    axes.set_ylabel("Accuracy %")
    axes.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5), fontsize="small")
