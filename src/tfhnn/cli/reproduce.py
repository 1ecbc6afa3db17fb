"""`tfhnn reproduce`: run the paper's experiments, on its data sets or on a user's files."""

from __future__ import annotations

import sys
from argparse import Namespace, RawDescriptionHelpFormatter
from pathlib import Path
from textwrap import wrap
from typing import TYPE_CHECKING

from tfhnn.cli import files
from tfhnn.cli.messages import say
from tfhnn.cli.options import Commands
from tfhnn.exceptions import InputError, TFHNNError, check_choice, check_integer, require
from tfhnn.reproduce.catalogue import DATASETS, EXPERIMENTS, OWN, QUICK_DATASETS, QUICK_EPOCHS

if TYPE_CHECKING:
    from tfhnn.datasets import Dataset


def add_command(commands: Commands) -> None:
    parser = commands.add_parser(
        "reproduce",
        help="run the paper's experiments, rival networks included",
        description="Run the paper's experiments and set the results beside its figures.\n"
        "Each finished run is kept: after an interruption, give the same command again.",
        epilog=_catalogue(),
        formatter_class=RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("experiments", nargs="*", metavar="EXPERIMENT", help="listed below (default: all)")
    add("-o", "--output", metavar="FOLDER", default="reproduction", help="default: reproduction")
    add("--datasets", nargs="+", metavar="NAME", choices=DATASETS, help=", ".join(DATASETS))
    add("--groups", metavar="FILE", help="your own groups, in place of the public data sets")
    add("--models", nargs="+", metavar="NAME", default=[], help="listed below (default: all)")
    add("--seeds", type=int, metavar="N", help="run the seeds 0 to N-1 (default: 10)")
    text = f"one seed and {QUICK_EPOCHS} epochs on {' and '.join(QUICK_DATASETS)}"
    add("--quick", action="store_true", help=text)
    text = "change a setting, such as hidden=128, in every model that has it"
    add("--set", action="append", default=[], metavar="NAME=VALUE", help=text)
    add("--device", default="cpu", help="a PyTorch device (default: cpu)")
    text = "for all models alike (default: bfloat16 where the hardware has it)"
    add("--precision", choices=("auto", "float32", "bfloat16"), default="auto", help=text)
    text = "the seconds to show. Both are recorded (default: wall)"
    add("--clock", choices=("wall", "processor"), default="wall", help=text)
    add("--report-only", action="store_true", help="write up the finished runs, and make no more")
    files.add_groups_options(parser)
    files.add_features_options(parser)
    files.add_labels_options(parser)
    parser.set_defaults(run=run)


def _catalogue() -> str:
    lines = ["experiments and their models:"]
    for name, experiment in EXPERIMENTS.items():
        lines.append(f"  {name:<11}{experiment.title} ({experiment.source})")
        models = wrap(", ".join(experiment.models), 77, break_on_hyphens=False)
        lines += [" " * 13 + line for line in models]
    return "\n".join(lines)


def run(args: Namespace) -> None:
    chosen = args.experiments or list(EXPERIMENTS)
    for name in chosen:
        check_choice("the experiment", name, EXPERIMENTS)
    seeds = args.seeds if args.seeds is not None else 1 if args.quick else 10
    check_integer("--seeds", seeds, 1)
    folder = Path(args.output)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results with -o")
    require("torch", "reproduce")

    from tfhnn._runtime.devices import torch_device
    from tfhnn.nn.training import training_dtype
    from tfhnn.reproduce.fitting import Hardware
    from tfhnn.reproduce.report import write_report
    from tfhnn.reproduce.settings import parse_changes
    from tfhnn.reproduce.study import Study, plan

    names = [OWN] if args.groups else args.datasets or (QUICK_DATASETS if args.quick else ())
    runs = plan(chosen, names, args.models, range(seeds))
    device = torch_device(args.device)
    own = _own_data(args, labelled=any(run.task == "nodes" for run in runs))
    study = Study(folder, Hardware(device, training_dtype(args.precision, device)), own=own)
    known = {name: value for run in runs for name, value in study.settings(run).items()}
    study.changes = {"max_epochs": QUICK_EPOCHS} if args.quick else {}
    study.changes |= parse_changes(args.set, known)

    failed = [] if args.report_only else study.complete(runs)
    sys.stdout.write(write_report(study, chosen, args.clock))
    say(f"Wrote results.csv, results.md and the plots to {folder}")
    if failed:
        raise TFHNNError(f"{len(failed)} of {len(runs)} runs failed. The warnings say why")


def _own_data(args: Namespace, *, labelled: bool) -> Dataset | None:
    if not args.groups:
        if args.features or args.labels:
            raise InputError("--features and --labels describe your own data. Add --groups FILE")
        return None
    if args.datasets:
        raise InputError("give --groups or --datasets, not both")
    from tfhnn.reproduce.own import own_dataset

    return own_dataset(*files.load_inputs(args), labelled=labelled)
