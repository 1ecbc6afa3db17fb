"""Time every public feature, through the library and the command line, beside a baseline.

python benchmarks/timings.py [tiny usual large] [--only read link start-up]

workload.py holds the calls and their inputs, and baselines.py what they are timed against.
The tables go to standard output, and progress to standard error.
"""

import argparse
import os
import sys
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np
import workload
from common import apart, best_time, columns, command, machine, row
from workload import FEATURES

DEMO = "baskets.csv --features features.csv"
STARTED = {
    "demo": "demo .",
    "classify": f"classify {DEMO} --labels labels.csv --save model",
    "predict": f"predict model {DEMO}",
    "explain": "explain model product-001",
    "propagate": f"propagate {DEMO}",
    "link complete": f"link complete {DEMO} product-001",
    "classify with a report": f"classify {DEMO} --labels labels.csv --report out.html",
}
BUDGET = 0.6  # seconds to spend on repeating a call


class Result(NamedTuple):
    seconds: float
    peak: float
    baseline_seconds: float
    command_seconds: float | None = None
    command_peak: float | None = None


def warm_seconds(job, *modules, made):
    """The best time of a job, after a call on the tiny input has loaded its code."""
    with chdir("../tiny"):
        job(*workload.arguments_for(job, *modules, made={}))
    return best_time(job, *workload.arguments_for(job, *modules, made=made), budget=BUDGET)[1]


def call_once(name):
    call = FEATURES[name].call
    call(*workload.arguments_for(call, workload, made={}))


def run(line, **options):
    return command([sys.executable, "-m", "tfhnn", *line.split()], **options)


def measure(name, node, made):
    import baselines  # here, since each library call's process imports this file again

    feature = FEATURES[name]
    _, peak = apart(call_once, name)
    through_cli = run(feature.command.format(node=node)) if feature.command else ()
    jobs = feature.call, getattr(baselines, feature.baseline)
    seconds, baseline = (warm_seconds(job, workload, baselines, made=made) for job in jobs)
    return Result(seconds, peak, baseline, *through_cli)


def shown(value, digits=3):
    """A number to a few significant digits, with no exponent."""
    text = np.format_float_positional(value, digits, fractional=False, trim="-")
    return f"{int(text):,}" if text.isdigit() else text


def print_times(results, sizes):
    print("\nMilliseconds in the library / in the baseline, and how many times faster that is:\n")
    columns("Feature", "Baseline", *map(str.capitalize, sizes))
    for name, by_size in results.items():
        pairs = [(1000 * result.seconds, 1000 * result.baseline_seconds) for result in by_size]
        cells = [
            f"{shown(ours)} / {shown(its)} (**{shown(its / ours, 2)}**)" for ours, its in pairs
        ]
        row(name, FEATURES[name].baseline_title, *cells)


def print_commands(results, sizes):
    print(f"\nWhole processes, with start-up and reading ({' / '.join(sizes)}).")
    print("The report's command also fits, and a link fit's also completes one hyperedge.\n")
    columns("Feature", "Command, s", "Its peak GB", "Library's peak GB")
    for name, by_size in results.items():
        cells = [
            [getattr(result, field) for result in by_size]
            for field in ("command_seconds", "command_peak", "peak")
        ]
        row(name, *(" / ".join(shown(value, 2) for value in cell if value) for cell in cells))


def print_start_up():
    print("\nSeconds with nothing compiled, and afterwards:\n")
    columns("Command", "Input", "First run", "Later runs")

    def first_and_later(line):
        empty = os.environ | {"NUMBA_CACHE_DIR": mkdtemp(dir=Path.cwd())}
        first, *later = (run(line, env=empty)[0] for _ in range(3))
        return shown(first, 2), shown(min(later), 2)

    bare = min(command([sys.executable, "-c", "import scipy.sparse"])[0] for _ in range(5))
    row("`import scipy.sparse`, to compare", "", "", shown(bare, 2))
    row("--help", "", *first_and_later("--help"))
    for name, line in STARTED.items():
        row(name, "The demo's", *first_and_later(line))
    for size in filter(os.path.isdir, ("tiny", "usual")):
        with chdir(size):
            for name in ("classify", "propagate", "link fit"):
                line = FEATURES[name].command.format(node=workload.node(workload.hg()))
                row(name, size.capitalize(), *first_and_later(line))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=list(workload.SETS))
    parser.add_argument("--only", nargs="+", default=[""], help="the starts of features' names")
    args = parser.parse_args()
    # If PyTorch is imported after LightGBM has run, scikit-learn's trees take ten times as long.
    import_module("baselines")
    sizes, only = args.sizes, tuple(args.only)
    os.environ["TFHNN_DATA"] = str(Path(os.environ["TFHNN_DATA"]).resolve())
    results, nodes = {name: [] for name in FEATURES if name.startswith(only)}, {}
    print(machine(), end="\n\n")
    with TemporaryDirectory() as folder, chdir(folder):
        for size in dict.fromkeys(["tiny", *sizes]):
            Path(size).mkdir()
            with chdir(size):
                hg = workload.write_inputs(size)
            nodes[size] = workload.node(hg)
            print(f"- {size.capitalize()}: {workload.SETS[size]}, {hg!r}")
        for size in sizes:
            with chdir(size):
                made = {}
                for name, by_size in results.items():
                    by_size.append(measure(name, nodes[size], made))
                    print(size, name, by_size[-1], file=sys.stderr)
        if results:
            print_times(results, sizes)
            print_commands(results, sizes)
        if "start-up".startswith(only):
            print_start_up()


if __name__ == "__main__":
    main()
