"""Time `read_hypergraph` beside Polars alone and beside XGI's reader.

    python benchmarks/reading.py [--memberships 1000000 10000000] [--xgi-up-to 1000000]

Each reader runs in a fresh process, after its imports, and must find the same counts.
"""

import argparse
import multiprocessing
import platform
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl

import tfhnn.io


def write_files(folder: Path, n_memberships: int) -> None:
    """The same groups in each layout: 5 members on average, and a node for 10 memberships."""
    rng = np.random.default_rng(0)
    groups = np.sort(rng.integers(n_memberships // 5, size=n_memberships))
    nodes = (rng.random(n_memberships) ** 2 * (n_memberships // 10)).astype(int)
    table = pl.DataFrame({"group": groups, "node": nodes}).select(
        group=pl.format("order-{}", "group"), node=pl.format("sku-{}", "node")
    )
    # With tfhnn's own names, "group" and "node", the reader would have nothing to check.
    table.rename({"group": "order_id", "node": "item"}).write_csv(folder / "table.csv")
    table.write_csv(folder / "unheaded.csv", include_header=False)
    lines = table.group_by("group", maintain_order=True).agg(pl.col("node").str.join(","))
    lines.select("node").write_csv(folder / "lines.txt", include_header=False, quote_style="never")


def read_table(folder: Path) -> pl.DataFrame:
    return pl.read_csv(folder / "table.csv", infer_schema=False, new_columns=["group", "node"])


def polars_categorical(folder: Path) -> tuple[int, int]:
    table = read_table(folder)
    codes = table.select(
        pl.col(name).cast(pl.Categorical(pl.Categories(name))) for name in ("node", "group")
    )
    return codes.select(pl.all().to_physical().max() + 1).row(0)


def polars_window(folder: Path) -> tuple[int, int]:
    table = read_table(folder).with_row_index()
    row = pl.col("index")
    codes = table.select(row, node=row.first().over("node"), group=row.first().over("group"))
    return codes.select((pl.col("node", "group") == row).sum()).row(0)


def tfhnn_table(folder: Path) -> tuple[int, int]:
    hg = tfhnn.io.read_hypergraph(folder / "table.csv")
    return hg.n_nodes, hg.n_hyperedges


def tfhnn_lines(folder: Path) -> tuple[int, int]:
    hg = tfhnn.io.read_hypergraph(folder / "lines.txt")
    return hg.n_nodes, hg.n_hyperedges


def xgi_table(folder: Path) -> tuple[int, int]:
    H = sys.modules["xgi"].read_bipartite_edgelist(
        folder / "unheaded.csv", delimiter=",", dual=True
    )
    return H.num_nodes, H.num_edges


def xgi_lines(folder: Path) -> tuple[int, int]:
    H = sys.modules["xgi"].read_edgelist(folder / "lines.txt", delimiter=",")
    return H.num_nodes, H.num_edges


def measure(reader, folder: Path) -> tuple[float, float, tuple[int, int]]:
    if reader in (xgi_table, xgi_lines):
        import_module("xgi")
    start = time.perf_counter()
    counts = reader(folder)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (2**30 if sys.platform == "darwin" else 2**20), counts


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memberships", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--xgi-up-to", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    print(f"{platform.machine()}, {pl.thread_pool_size()} threads, Polars {version('polars')}")
    print(f"{'memberships':>12} {'reader':<18} {'seconds':>8} {'peak GiB':>9}")
    for size in args.memberships:
        readers = [polars_categorical, polars_window, tfhnn_table, tfhnn_lines]
        readers += [xgi_table, xgi_lines] if size <= args.xgi_up_to else []
        with tempfile.TemporaryDirectory() as folder:
            in_fresh_process(write_files, Path(folder), size)
            expected = None
            for reader in readers:
                runs = [
                    in_fresh_process(measure, reader, Path(folder)) for _ in range(args.repeats)
                ]
                seconds, peak, counts = min(runs)
                expected = expected or counts
                if counts != expected:
                    sys.exit(f"{reader.__name__} found {counts} nodes and groups, not {expected}")
                print(f"{size:>12,} {reader.__name__:<18} {seconds:>8.2f} {peak:>9.2f}", flush=True)


if __name__ == "__main__":
    main()
