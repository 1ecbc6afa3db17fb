"""Time `propagate`, set-up included, beside SciPy, PyTorch and MKL.

python benchmarks/propagation.py [SET or FILE ...] [--hops 1 2] [--width 1]
"""

import argparse
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import torch
from common import best_time, header, load, row

import tfhnn
from tfhnn._runtime.threads import default_threads
from tfhnn.propagation.polynomial import make_schedule

warnings.filterwarnings("ignore", "Sparse")
try:
    from sparse_dot_mkl import dot_product_mkl
except ImportError:
    dot_product_mkl = None

MAX_CLIQUE = 2 * 10**8  # pairs


def matrices(H, form):
    """The sparse factors of W, in the order they apply, and what remains on its diagonal."""
    own = 1 / (H.sum(axis=1) + 1)
    B = H.copy()
    B.data *= np.repeat(np.sqrt(own), np.diff(B.indptr)) / np.sqrt(H.sum(axis=0))[B.indices]
    if form == "clique":
        return [(B @ B.T + sp.diags_array(own)).tocsr()], None
    return [B.T.tocsr(), B], own[:, None]


def with_scipy(form, H, X, n_hops, alpha, product=lambda A, Z: A @ Z):
    factors, own = matrices(H, form)
    factors[-1] = (1 - alpha) * factors[-1]
    Z, restart = X, alpha * X if alpha else None
    for _ in range(n_hops):
        new = Z
        for factor in factors:
            new = product(factor, new)
        if own is not None:
            new += ((1 - alpha) * own) * Z
        if alpha:
            new += restart
        Z = new
    return Z


def with_torch(form, H, X, n_hops, alpha):
    factors, own = matrices(H, form)
    *first, last = (
        torch.sparse_csr_tensor(*map(torch.from_numpy, (A.indptr, A.indices, A.data)), A.shape)
        for A in factors
    )
    Z = X = torch.from_numpy(X)
    for _ in range(n_hops):
        new = torch.addmm(X, last, first[0] @ Z if first else Z, beta=alpha, alpha=1 - alpha)
        Z = new if own is None else new.addcmul_(torch.from_numpy(own), Z, value=1 - alpha)
    return Z.numpy()


def with_tfhnn(hg, X, n_hops, alpha):
    # A copy has none of the set-up that is kept from the call before.
    return tfhnn.propagate(copy(hg), X, n_hops, alpha)


def peers(hg):
    libraries = {"SciPy": with_scipy, "PyTorch": with_torch}
    if dot_product_mkl:
        libraries["MKL"] = partial(with_scipy, product=dot_product_mkl)
    forms = ["factored"] + ["clique"] * int((hg.sizes.astype(float) ** 2).sum() < MAX_CLIQUE)
    return {f"{name} {form}": partial(f, form) for name, f in libraries.items() for form in forms}


def inputs(name):
    """A public set, or a file of groups with 64 random features."""
    if not Path(name).exists():
        data = load(name)
        return data.hypergraph, data.features
    hg = tfhnn.read_hypergraph(name)
    return hg, np.random.default_rng(0).standard_normal((hg.n_nodes, 64), np.float32)


def copy_bandwidth():
    """Bytes read and written each second by a large copy on all threads."""
    source = np.ones((default_threads(), 2**25))
    target = source.copy()
    with ThreadPoolExecutor(len(source)) as pool:
        _, seconds = best_time(lambda: list(pool.map(np.copyto, target, source)))
    return 2 * source.nbytes / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    default = ["dblp-ca", "congress", "walmart", "trivago-sized"]
    parser.add_argument("sets", nargs="*", default=default)
    parser.add_argument("--hops", nargs="+", type=int, default=[1, 2, 4, 64, 128])
    parser.add_argument("--width", type=int, help="keep only this many columns")
    args = parser.parse_args()
    bandwidth = copy_bandwidth()
    print(f"Copy bandwidth {bandwidth / 1e9:.0f} GB/s. MKL: {bool(dot_product_mkl)}")
    header("Set", "Hops", "Seconds", "Fastest peer", "Its seconds", "Ratio", "Error", "Bandwidth")
    for name in args.sets:
        hg, X = inputs(name)
        X = X[:, : args.width]
        H, X = hg.incidence(np.float32).tocsr(), X.toarray() if sp.issparse(X) else X.copy()
        rivals = peers(hg)
        for n_hops in args.hops:
            job = H, X, n_hops, 0.3 if n_hops < 64 else 0.0
            with_tfhnn(hg, X, 5, 0.3)  # compile, or load the compiled kernel
            Z, seconds = best_time(with_tfhnn, hg, *job[1:])
            times, error = {}, 0.0
            for peer, function in rivals.items():
                answer, times[peer] = best_time(function, *job, budget=0.7)
                error = max(error, float(np.linalg.norm(Z - answer) / np.linalg.norm(answer)))
            assert error < 1e-4, f"the answers differ by {error}"
            best = min(times, key=times.get)
            if n_hops >= 4:  # by now set-up matters little, so only close rivals go deeper
                rivals = {peer: rivals[peer] for peer in times if times[peer] < 1.3 * times[best]}
                if len(X) < 5000:  # a small clique expansion repays its set-up only later
                    rivals |= {p: f for p, f in peers(hg).items() if "clique" in p}
            # If no row were ever in cache: a membership reads two rows and writes one, and a
            # node reads and writes two.
            passes = len(make_schedule(*job[2:], 1e-6)) - 1
            traffic = X[0].nbytes * (passes * (3 * H.nnz + 4 * len(X)) + 2 * len(X))
            share = f"{traffic / seconds / bandwidth:.0%}"
            ratio = f"{times[best] / seconds:.1f}"
            row(name, n_hops, seconds, best, times[best], ratio, f"{error:.0e}", share)


if __name__ == "__main__":
    main()
