"""A folder of finished runs, and making those that it lacks."""

import hashlib
import json
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from tfhnn import datasets
from tfhnn._runtime import progress
from tfhnn._runtime.atomic import replacing
from tfhnn._runtime.devices import is_out_of_memory
from tfhnn.exceptions import DataWarning, InputError
from tfhnn.reproduce import links, nodes
from tfhnn.reproduce.catalogue import DATASETS, EXPERIMENTS, OWN
from tfhnn.reproduce.fitting import Hardware, Trial
from tfhnn.reproduce.settings import Settings, default_settings

_MEASURE = {"nodes": nodes.measure, "links": links.measure}


class Run(NamedTuple):
    task: str
    dataset: str
    model: str
    seed: int


def plan(
    experiments: Sequence[str], names: Sequence[str], models: Sequence[str], seeds: Sequence[int]
) -> list[Run]:
    """The chosen runs, seed by seed, so that a study cut short has some figure in most cells.

    With no data set `names` or no `models`, each experiment has all of its own.
    """
    chosen = [EXPERIMENTS[name] for name in experiments]
    offered = dict.fromkeys(model for experiment in chosen for model in experiment.models)
    if unknown := [model for model in models if model not in offered]:
        raise InputError(
            f"{unknown[0]!r} is no model of {' or '.join(experiments)}. "
            f"Choose from {', '.join(offered)}"
        )
    runs = (
        Run(experiment.task, dataset, model, seed)
        for seed in seeds
        for experiment in chosen
        for dataset in names or experiment.datasets
        for model in experiment.models
        if not models or model in models
    )
    return list(dict.fromkeys(runs))


@dataclass
class Study:
    """Runs under one set of conditions, each kept as a file in `folder`.

    A file's name holds a digest of the run's conditions. So a run is never repeated, and runs
    with other settings, hardware or data can share the folder and stay out of these tables.
    """

    folder: Path
    hardware: Hardware
    changes: Settings = field(default_factory=dict)
    own: datasets.Dataset | None = None

    def settings(self, run: Run) -> Settings:
        settings = default_settings(run.task, run.model, run.dataset)
        return {name: self.changes.get(name, value) for name, value in settings.items()}

    def conditions(self) -> Settings:
        return self.hardware.options() | {"threads": torch.get_num_threads()}

    def path(self, run: Run) -> Path:
        data = self._fingerprint if run.dataset == OWN else None
        text = json.dumps([self.settings(run), self.conditions(), data], sort_keys=True)
        digest = hashlib.sha256(text.encode()).hexdigest()[:10]
        return self.folder / "runs" / f"{'_'.join(map(str, run))}_{digest}.json"

    @cached_property
    def _fingerprint(self) -> str | None:
        if self.own is None:
            return None
        hg, X = self.own.hypergraph, self.own.features
        arrays = [hg.offsets, hg.members, hg.weights, hg.incidence().data, self.own.labels]
        digest = hashlib.sha256()
        for array in arrays + ([X.data, X.indices, X.indptr] if sp.issparse(X) else [X]):
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def finished(self) -> Iterator[Settings]:
        """The record of each run that was made under these conditions."""
        models = {(e.task, model) for e in EXPERIMENTS.values() for model in e.models}
        for path in sorted(self.folder.glob("runs/*.json")):
            try:
                record = json.loads(path.read_text("utf-8"))
                run = Run(*(record[name] for name in Run._fields))
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{path} is not the record of a run. Delete it") from error
            known = (run.task, run.model) in models and run.dataset in (*DATASETS, OWN)
            if known and path == self.path(run):
                yield record

    def complete(self, runs: Sequence[Run]) -> list[Run]:
        """Make the `runs` that have no file yet. One that fails is reported, and returned."""
        (self.folder / "runs").mkdir(parents=True, exist_ok=True)
        failed, warm = [], set()
        for run in progress.track([run for run in runs if not self.path(run).exists()], "Runs"):
            data = self.own or datasets.load(run.dataset, seed=run.seed)
            try:
                if (cell := run._replace(seed=0)) not in warm:
                    self._warm_up(run, data)
                    warm.add(cell)
                self._make(run, data)
            except (InputError, MemoryError, RuntimeError) as error:
                if isinstance(error, RuntimeError) and not is_out_of_memory(error):
                    raise
                reason = str(error) or "out of memory"
                message = f"{run.model} on {run.dataset}, seed {run.seed}, failed: {reason}"
                warnings.warn(message, DataWarning, stacklevel=2)
                failed.append(run)
        return failed

    def _warm_up(self, run: Run, data: datasets.Dataset) -> None:
        """A brief run, so that no model's time includes imports or compiling."""
        settings = self.settings(run) | {"max_epochs": 1}
        # The default models are quick, and which kernels they compile depends on the data.
        data = data if run.model == "auto" else datasets.make_communities(80, 80)
        _MEASURE[run.task](Trial(run.model, data, 0, settings, self.hardware))

    def _make(self, run: Run, data: datasets.Dataset) -> None:
        settings = self.settings(run)
        measured = _MEASURE[run.task](Trial(run.model, data, run.seed, settings, self.hardware))
        record = run._asdict() | measured | self.conditions() | {"settings": settings}
        with replacing(self.path(run)) as scratch:
            scratch.write_text(json.dumps(record, indent=1) + "\n", "utf-8")
