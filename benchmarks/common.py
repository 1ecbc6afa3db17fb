"""What the benchmarks share: inputs, a timer and a table."""

import os
import platform
import time
from importlib.metadata import version
from pathlib import Path

from tfhnn import datasets

PAPER_SETS = ("cora-ca", "dblp-ca", "citeseer", "congress", "house", "senate")


def load(name, seed=0):
    """A public set, or "trivago-sized": generated, with Trivago's counts."""
    if name == "trivago-sized":
        sizes = {"n_classes": 160, "n_features": 300, "mean_size": 3.12}
        return datasets.make_communities(172_738, 233_202, **sizes, purity=0.95, seed=seed)
    return datasets.load(name, seed=seed)


def timed(function, *args, **kwargs):
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def best_time(function, *args, budget=1.0):
    """The result and the least seconds of up to 50 calls, stopping once `budget` is spent."""
    result, seconds = timed(function, *args)
    times = [seconds]
    while len(times) < 50 and sum(times) < budget:
        times.append(timed(function, *args)[1])
    return result, min(times)


def header(*columns):
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if "model name" in line), platform.machine())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "numba"))
    print(f"\n{cpu}, {os.cpu_count()} cores; {libraries}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    shown = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)
