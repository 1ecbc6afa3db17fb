from argparse import Namespace
from pathlib import Path

import tfhnn
from tfhnn.cli import files, options
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "propagate", run, "pass features along the groups")
    options.add_groups(parser)
    options.add_output(parser, ".csv, .parquet, .json, .npz, or on disk throughout: .npy or .zarr")
    add = parser.add_argument
    add("--hops", type=hops, default=2, help="a whole number or inf (default: 2)")
    add("--alpha", type=float, default=0.3, help="the share taken back each hop (default: 0.3)")
    add("--operator", default="tfhnn", help="tfhnn, unigcnii, deep-hgnn, alldeepsets or ed-hnn")
    add("--exact", action="store_true", help="run every hop, not a shorter polynomial")
    add("--memory", metavar="SIZE", help="a limit on scratch space, such as 4GB")
    add("--device", help="compute with PyTorch on this device, such as cuda")
    options.add_scheduler(parser)


def hops(text: str) -> float:
    return float(text) if text == "inf" else int(text)


def run(args: Namespace) -> None:
    """Write Z = S X: each node's features, mixed with those of the nodes near it."""
    from tfhnn.preprocessing.encoder import encode_features

    (hg, given, _), _ = files.load(args)
    if given is None:
        raise InputError("there are no features to propagate. Give --features FILE")
    encoder, X = encode_features(hg, given, check_finite=False)
    on_disk = Path(args.output or "").suffix in (".npy", ".zarr")
    settings = {"operator": args.operator, "memory": args.memory, "device": args.device}
    settings |= {"out": args.output if on_disk else None, "tolerance": 0 if args.exact else 1e-6}
    with files.on_cluster(args.scheduler, X) as held:
        Z = tfhnn.propagate(hg, held, args.hops, args.alpha, **settings)
        if not on_disk:
            tfhnn.io.write_matrix(hg.nodes, Z, args.output, names=encoder.names)
        elif encoder.columns is not None:
            say("This file has no ids. To keep them with the rows, write .npz or .parquet.")
