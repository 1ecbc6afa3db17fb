"""Each model's settings on each data set, and a user's changes to them."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from tfhnn.datasets import PAPER_SETTINGS
from tfhnn.exceptions import InputError, check_integer, check_number
from tfhnn.reproduce.catalogue import RIVALS, SWEEP

Settings = dict[str, Any]  # or the record of a run

_VARIANTS: dict[str, dict[str, float]] = {
    "features": {"n_hops": 0},
    "sgc": {"alpha": 0.0},
    "sign": {"n_hops": 2, "alpha": 0.0},  # every further hop widens the MLP's input
    **SWEEP,
}
_SHARES = ("alpha", "dropout", "node_rate", "edge_rate")


@cache
def packaged(name: str) -> Settings:
    """The contents of one of this package's TOML files."""
    return tomllib.loads(files("tfhnn.reproduce").joinpath(name).read_text("utf-8"))


def default_settings(task: str, model: str, dataset: str) -> Settings:
    if model in ("auto", "masked"):
        return {}
    if task == "links":
        names = ["training", *([model, "links"] if model in RIVALS else ["links", "links-tfhnn"])]
    elif model in RIVALS:
        names = ["training", model]
    else:
        return PAPER_SETTINGS.get(dataset, PAPER_SETTINGS["cora-ca"]) | _VARIANTS.get(model, {})
    settings: Settings = {}
    for table in map(packaged("settings.toml").__getitem__, names):
        settings |= {key: value for key, value in table.items() if not isinstance(value, dict)}
        settings |= table.get(dataset, {})
    return settings


def parse_changes(pairs: list[str], known: Settings) -> Settings:
    """Read ``NAME=VALUE`` pairs. `known` holds a valid value of each setting that may change."""
    known = {name: value for name, value in known.items() if isinstance(value, int | float)}
    changes: Settings = {}
    for pair in pairs:
        name, _, text = pair.partition("=")
        if name not in known:
            raise InputError(
                f"none of the chosen models has a setting {name!r}. "
                f"They have: {', '.join(sorted(known)) or 'none'}"
            )
        try:
            value = changes[name] = type(known[name])(text)
        except ValueError:
            raise InputError(f"cannot read {pair!r}. Write it as {name}={known[name]}") from None
        if isinstance(value, int):
            check_integer(name, value, 0 if name == "n_hops" else 1)
        else:
            check_number(name, value, 0, 1 if name in _SHARES else float("inf"))
    return changes
