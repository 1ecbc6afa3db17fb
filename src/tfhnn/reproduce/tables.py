"""Markdown tables of our figures beside the paper's."""

from collections.abc import Callable
from statistics import fmean, stdev

import numpy as np

from tfhnn.reproduce.catalogue import BASELINE, NOISY_LABELS
from tfhnn.reproduce.results import NOISY_NOTE, Results, title

NOT_RUN = "not run"


def markdown(results: Results) -> str:
    """One experiment's section."""
    experiment, clock = results.experiment, results.clock
    parts = [
        f"## {experiment.title} ({experiment.source})",
        f"{results.metric}, % on the test split: mean ± deviation, seeds, and (the paper's mean).",
        table(results, score),
    ]
    if experiment.task == "links":
        parts += ["Mean AUC on the validation hyperedges, which the models have propagated over."]
        parts += [table(results, validation)]
    parts += [f"Mean {clock} seconds: to the best epoch / in all.", table(results, seconds)]
    if BASELINE in results.models:
        parts += ["Time to the best epoch as a multiple of TF-HNN's, and (the paper's multiple)."]
        parts += [table(results, relative_time)]
    if set(results.datasets) & set(NOISY_LABELS):
        parts.append(NOISY_NOTE)
    return "\n\n".join(parts) + "\n"


def table(results: Results, cell: Callable[[Results, str, str], str]) -> str:
    rows = [["Model", *map(title, results.datasets)], ["---"] + ["---:"] * len(results.datasets)]
    for model in results.models:
        cells = (cell(results, model, dataset) for dataset in results.datasets)
        rows.append([results.experiment.models[model], *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def score(results: Results, model: str, dataset: str) -> str:
    text = NOT_RUN
    if values := results.values(model, dataset):
        spread = f" ± {stdev(values):.1f}" if len(values) > 1 else ""
        text = f"{fmean(values):.1f}{spread}, n={len(values)}"
    paper = results.published("score", model, dataset)
    return text if paper is None else f"{text} ({paper:.1f})"


def validation(results: Results, model: str, dataset: str) -> str:
    values = results.values(model, dataset, "validation")
    return f"{fmean(values):.1f}" if values else NOT_RUN


def seconds(results: Results, model: str, dataset: str) -> str:
    times = [results.values(model, dataset, f"{results.clock}_{to}") for to in ("to_best", "whole")]
    return " / ".join(_short(fmean(values)) for values in times) if times[0] else NOT_RUN


def relative_time(results: Results, model: str, dataset: str) -> str:
    ours = results.relative_time(model, dataset)
    text = NOT_RUN if ours is None else _short(ours)
    paper, base = (results.published("seconds", name, dataset) for name in (model, BASELINE))
    return f"{text} ({_short(paper / base)})" if paper and base and model != BASELINE else text


def _short(value: float) -> str:
    """Two significant digits, with no exponent."""
    return np.format_float_positional(value, 2, fractional=False, trim="-")
