"""`propagate`: check the request, and hand it to the route that suits the features."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfhnn._runtime.devices import torch_device
from tfhnn._runtime.memory import parse_bytes
from tfhnn._typing import PerNode
from tfhnn.exceptions import InputError, check_integer, require
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.preprocessing.encoder import feature_matrix
from tfhnn.propagation.disk import Destination, write_slabs
from tfhnn.propagation.local import local_slabs, result_dtype, run_locally
from tfhnn.propagation.operators import make_operator
from tfhnn.propagation.polynomial import Job, make_schedule


def propagate(
    hg: Hypergraph,
    X: PerNode,
    n_hops: float = 2,
    alpha: float = 0.3,
    *,
    operator: str = "tfhnn",
    tolerance: float = 1e-6,
    out: Destination | None = None,
    memory: int | str | None = None,
    n_threads: int | None = None,
    device: Any = None,
) -> Any:
    """Pass messages along the hyperedges, with no training: Eq. (6) of the TF-HNN paper.

    ::

        Z = S X,    S = (1 - alpha)^L W^L + alpha * sum over l < L of (1 - alpha)^l W^l
        W = D^(-1/2) (H diag(weights / sizes) H^T + I) D^(-1/2),    D = diag(H weights + 1)

    ``W`` is never formed: a hop costs O(memberships x columns). A node in no hyperedge keeps its
    features.

    Parameters
    ----------
    hg : Hypergraph
    X : array, sparse matrix, table, tensor, Zarr or Dask array of shape (n_nodes, n_features)
        An array is paired with `hg.nodes` by position, and a table or mapping by id.
    n_hops : int or math.inf, default 2
        ``L``. Infinity gives the limit of Proposition 4.2, and needs ``alpha > 0``.
    alpha : float in [0, 1], default 0.3
        The share of its own features that a node takes back at each hop.
    operator : {"tfhnn", "unigcnii", "deep-hgnn", "alldeepsets", "ed-hnn"}, default "tfhnn"
        The ``W`` above, or one of the linearised networks of Proposition 3.2.
    tolerance : float, default 1e-6
        Past 4 hops a shorter polynomial stands in for ``S``, at most this far from it on every
        eigenvalue. With 0, all hops are run.
    out : path ending in .npy or .zarr, optional
        Write the result there, not to memory, and return it opened for reading.
    memory : int or str such as "4GB", optional
        A limit on scratch space. By default 2.6 GB, or most of what is free on a GPU.
    n_threads : int, optional
        By default all cores, or NUMBA_NUM_THREADS.
    device : str or torch.device, optional
        Compute with PyTorch on this device, such as "cuda". By default a tensor on a GPU is
        computed there, and all else by the CPU kernel.

    Returns
    -------
    Z : array of the shape of X
        A tensor on X's device for a tensor, a lazy array for a Dask array, and otherwise a dense
        NumPy array. It is float32 where that holds X exactly, and otherwise float64. A table's
        numbers become float32 unless that would blur them.

    Examples
    --------
    >>> hg = Hypergraph([["a", "b"]], nodes=["a", "b", "c"])
    >>> propagate(hg, [1.0, 0.0, 5.0], n_hops=1, alpha=0).round(2)
    array([0.75, 0.25, 5.  ])
    """
    check_hypergraph(hg)
    if X is None:
        raise InputError("there are no features to propagate. Give X a row for each node")
    if n_threads is not None:
        check_integer("n_threads", n_threads, 1)
    budget = None if memory is None else parse_bytes(memory)
    W = make_operator(hg, operator)
    job = Job(W, make_schedule(n_hops, alpha, tolerance, W.bounded), n_threads, budget)
    if is_a(X, "torch", "Tensor"):
        _refuse("a tensor", out=out)
        return _propagate_tensor(hg, X, job, device)
    is_vector = isinstance(X, np.ndarray) and X.ndim == 1
    flat = np.ndim(X[0]) == 0 if isinstance(X, list) and X else is_vector
    X = feature_matrix(hg, X, check_finite=False)
    dtype = result_dtype(X.dtype)
    if is_a(X, "dask.array", "Array"):
        from tfhnn.propagation.cluster import collected_slabs, run_lazily

        _refuse("a Dask array", device=device, n_threads=n_threads)
        lazy = run_lazily(job, X)
        return lazy if out is None else write_slabs(out, X.shape, dtype, collected_slabs(lazy))
    if device is None:
        if out is not None:
            return write_slabs(out, X.shape, dtype, local_slabs(job, X))
        Z = run_locally(job, X)
    else:
        device, precision = torch_device(device), getattr(require("torch", "torch"), dtype.name)
        from tfhnn.propagation.device import device_slabs

        slabs = (slab.cpu().numpy() for slab in device_slabs(job, X, precision, device))
        if out is not None:
            return write_slabs(out, X.shape, dtype, slabs)
        Z = _side_by_side(slabs, np.empty(X.shape, dtype))
    return Z[:, 0] if flat else Z


def _side_by_side(slabs: Iterable[Any], out: Any) -> Any:
    start = 0
    for slab in slabs:
        out[:, start : start + slab.shape[1]] = slab
        start += slab.shape[1]
    return out


def is_a(value: object, module: str, name: str) -> bool:
    """`isinstance` for an optional library, without importing it."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _refuse(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"`{name}` does not apply to {kind}. Leave it out")


def _propagate_tensor(hg: Hypergraph, X: Any, job: Job, device: Any) -> Any:
    import torch

    from tfhnn.propagation.device import device_slabs

    if X.ndim not in (1, 2) or len(X) != hg.n_nodes:
        raise InputError(f"X has shape {tuple(X.shape)}. Give a row to each of {hg.n_nodes} nodes")
    wide = X.element_size() > (4 if X.is_floating_point() else 2)
    dense = X.detach().to_dense().to(torch.float64 if wide else torch.float32)
    dense = dense[:, None] if X.ndim == 1 else dense
    if device is None and X.device.type == "cpu":
        Z = torch.from_numpy(run_locally(job, dense.numpy()))
    else:
        device = torch_device(X.device if device is None else device)
        slabs = device_slabs(job, dense, dense.dtype, device)
        Z = _side_by_side(slabs, torch.empty_like(dense))
    return Z.reshape(X.shape)
