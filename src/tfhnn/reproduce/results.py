"""Finished runs, gathered into the cells of one experiment."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from tfhnn.reproduce.catalogue import BASELINE, DATASETS, NOISY_LABELS, OWN, Experiment
from tfhnn.reproduce.settings import Settings, packaged

NOISY_NOTE = "† The features are one-hot labels plus Gaussian noise."


def title(dataset: str) -> str:
    return "Your data" if dataset == OWN else DATASETS[dataset] + " †" * (dataset in NOISY_LABELS)


class Results:
    """An experiment's runs by model and data set. `clock` is "wall" or "processor"."""

    def __init__(self, experiment: Experiment, records: Iterable[Settings], clock: str) -> None:
        self.experiment, self.clock = experiment, clock
        self.metric = "Accuracy" if experiment.task == "nodes" else "AUC"
        self._cells: dict[tuple[str, str], dict[int, Settings]] = defaultdict(dict)
        for record in records:
            if record["task"] == experiment.task and record["model"] in experiment.models:
                self._cells[record["model"], record["dataset"]][record["seed"]] = record
        self.models = [m for m in experiment.models if m in {model for model, _ in self._cells}]
        self.datasets = [d for d in (*DATASETS, OWN) if d in {name for _, name in self._cells}]

    def values(self, model: str, dataset: str, key: str = "test") -> list[float]:
        """One value for each finished seed."""
        return [record[key] for record in self._cells.get((model, dataset), {}).values()]

    def relative_time(self, model: str, dataset: str) -> float | None:
        """Time to the best epoch as a multiple of TF-HNN's, over the seeds that both have."""
        runs, base = (self._cells.get((name, dataset), {}) for name in (model, BASELINE))
        seeds, key = runs.keys() & base.keys(), f"{self.clock}_to_best"
        if not seeds:
            return None
        return fmean(runs[seed][key] for seed in seeds) / fmean(base[seed][key] for seed in seeds)

    def published(self, what: str, model: str, dataset: str) -> float | None:
        """The paper's "score" or "seconds"."""
        return packaged("paper.toml")[self.experiment.task][what].get(model, {}).get(dataset)
