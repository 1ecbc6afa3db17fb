"""The PyTorch route, for GPUs: two sparse products a hop, on slabs of columns."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from tfhnn._runtime.memory import readable
from tfhnn.exceptions import InputError
from tfhnn.propagation.local import not_finite
from tfhnn.propagation.polynomial import Job, evaluate


def device_slabs(job: Job, X: Any, dtype: torch.dtype, device: torch.device) -> Iterator[Tensor]:
    """``S X`` on `device`, a slab of columns at a time. X is any tensor or a host matrix."""
    operator, schedule, _, memory = job
    spread, gather = (_csr(factor, dtype, device) for factor in operator.factors(np.float64))
    own = torch.as_tensor(operator.own[:, None], dtype=dtype, device=device)
    # A step holds X, two earlier results, the new one, a scaled term and the hyperedges' sums.
    per_column = (5 * len(operator.own) + len(operator.edge) + 1) * dtype.itemsize
    if memory is None:
        free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 2 * 10**9
        memory = int(0.8 * free)
    if memory < per_column:
        raise InputError(f"one column needs {readable(per_column)} on {device}. Raise `memory`")
    step = memory // per_column
    for start in range(0, X.shape[1], step):
        slab = X[:, start : start + step]
        if not isinstance(slab, Tensor):
            slab = torch.from_numpy(slab.toarray() if sp.issparse(slab) else np.array(slab))
        slab = slab.to(device, dtype).contiguous()
        if not slab.isfinite().all():
            not_finite()
        yield evaluate(schedule, lambda b: (spread @ (gather @ b)).addcmul_(own, b), slab)


def _csr(matrix: sp.sparray, dtype: torch.dtype, device: torch.device) -> Tensor:
    matrix = matrix.tocsr()
    starts, columns, values = map(torch.tensor, (matrix.indptr, matrix.indices, matrix.data))
    parts = starts, columns, values, matrix.shape
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "CSR is in beta"
        return torch.sparse_csr_tensor(*parts, dtype=dtype, device=device)
