"""What the benchmarks share: inputs, a timer and a table."""

import os
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryFile

import psutil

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


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    cpu = next((line.split(": ")[1] for line in lines if "model name" in line), platform.machine())
    names = "numpy", "scipy", "numba", "scikit-learn", "lightgbm"
    libraries = ", ".join(f"{name} {version(name)}" for name in names)
    return f"{cpu}, {os.cpu_count()} cores; {libraries}"


def header(*titles):
    print(f"\n{machine()}\n")
    columns(*titles)


def columns(*titles):
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    shown = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(shown), "|", flush=True)


def apart(function, *args):
    """Call `function` in a new process. Returns its result and that process's peak gigabytes.

    Pages mapped from files are not counted, since the system can drop them at any time.
    """
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        worker = psutil.Process(pool.submit(os.getpid).result())
        job = pool.submit(function, *args)
        peak = peak_memory(worker, job.done)
        return job.result(), peak


def peak_memory(process, finished):
    peak = 0
    with suppress(psutil.NoSuchProcess):
        while not finished():
            memory = process.memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.01)
    return peak / 1e9


def command(arguments, folder=None, **options):
    """The seconds and peak gigabytes of a program, which must succeed."""
    with TemporaryFile() as log:
        start = time.perf_counter()
        process = psutil.Popen(arguments, cwd=folder, stdout=log, stderr=log, **options)
        peak = peak_memory(process, lambda: process.poll() is not None)
        seconds = time.perf_counter() - start
        log.seek(0)
        assert process.returncode == 0, log.read()[-2000:].decode()
    return seconds, peak
