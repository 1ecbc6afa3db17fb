"""Sparse products with gradients, and the incidence algebra that the rivals share."""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.sparse import diags_array as diagonal
from torch import Tensor, nn
from torch.nn import functional as F

from tfhnn._typing import Block
from tfhnn.nn.layers import Dropout


class Constants(nn.Module):
    """Arrays that follow a model to its device, and stay out of its saved weights."""

    def __init__(self, **arrays: np.ndarray) -> None:
        super().__init__()
        for name, array in arrays.items():
            dtype = torch.float32 if array.dtype.kind == "f" else torch.int64
            self.register_buffer(name, torch.tensor(array, dtype=dtype), persistent=False)

    def __getattr__(self, name: str) -> Any:
        return super().__getattr__(name)


class Sparse(Constants):
    """Multiplication by a sparse matrix, in float32.

    A call may give other `values` for its entries, in the order of `rows` and `columns`.
    """

    def __init__(self, matrix: sp.sparray) -> None:
        A = sp.csr_array(matrix, dtype=np.float32).sorted_indices()
        # The transpose is laid out once, so that the backward pass is a gather as well.
        T = sp.csr_array((np.arange(A.nnz), A.indices, A.indptr), A.shape).tocsc()
        super().__init__(
            values=A.data,
            rows=A.tocoo().row,
            columns=A.indices,
            offsets=A.indptr,
            back_order=T.data,
            back_values=A.data[T.data],
            back_rows=T.indices,
            back_offsets=T.indptr,
        )

    def forward(self, x: Tensor, values: Tensor | None = None) -> Tensor:
        return _Product.apply(self, x.float(), values)

    def transposed(self, x: Tensor, values: Tensor | None = None) -> Tensor:
        values = self.back_values if values is None else values[self.back_order]
        return _gather(x, self.back_rows, self.back_offsets, values)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, A: Sparse, x: Tensor, values: Tensor | None) -> Tensor:
        ctx.A = A
        ctx.save_for_backward(x if ctx.needs_input_grad[2] else None, values)
        return _gather(x, A.columns, A.offsets, A.values if values is None else values)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[None, Tensor, Tensor | None]:
        A, (x, values), (grad,) = ctx.A, ctx.saved_tensors, grads
        by_value = None if x is None else (grad[A.rows] * x[A.columns]).sum(1)
        return None, A.transposed(grad, values), by_value


def _gather(x: Tensor, index: Tensor, offsets: Tensor, values: Tensor) -> Tensor:
    x, values = x.detach().contiguous(), values.detach()
    return F.embedding_bag(
        index, x, offsets, mode="sum", per_sample_weights=values, include_last_offset=True
    )


class Input(Constants):
    """Dropout, an optional LayerNorm and a Linear on the features. Sparse features stay sparse."""

    def __init__(self, X: Block, width: int, dropout: float = 0.0, *, norm: bool = False) -> None:
        super().__init__(**({} if sp.issparse(X) else {"dense": X}))
        self.sparse = Sparse(X) if sp.issparse(X) else None
        self.drop = Dropout(dropout)
        self.norm = nn.LayerNorm(X.shape[1]) if norm else None
        start = nn.Linear(X.shape[1], width)
        self.weight = nn.Parameter(start.weight.detach().T.contiguous())
        self.bias: Any = start.bias

    def forward(self) -> Tensor:
        X, norm = self.sparse, self.norm
        if X is None:
            x = self.drop(self.dense)
            return F.linear(x if norm is None else norm(x), self.weight.T, self.bias)
        values = self.drop(X.values)
        if norm is None:
            product = X(self.weight, values)
            return product if self.bias is None else product + self.bias
        # Centring would fill the rows in, so it is applied to the product instead.
        ones = torch.ones_like(norm.weight)[:, None]
        mean = X(ones, values) / len(ones)
        scale = (X(ones, values**2) / len(ones) - mean**2 + norm.eps).rsqrt()
        weight = self.weight * norm.weight[:, None]
        bias = self.bias + norm.bias @ self.weight
        return (X(weight, values) - mean * weight.sum(0)) * scale + bias


def chain(left: sp.sparray, right: sp.sparray) -> nn.Module:
    """Multiplication by ``left @ right``, which is formed only if that has fewer entries."""
    left, right = sp.csc_array(left), sp.csr_array(right)
    factored = left.nnz + right.nnz
    paths = np.diff(left.indptr).astype(float) @ np.diff(right.indptr)
    if min(paths, left.shape[0] * right.shape[1]) < 4 * factored:
        product = left @ right
        if product.nnz < factored:
            return Sparse(product)
    return nn.Sequential(Sparse(right), Sparse(left))


def means(A: sp.sparray) -> sp.sparray:
    """`A` with rows that sum to 1."""
    return diagonal(1 / A.sum(1)) @ A


def with_loops(H: sp.sparray) -> sp.sparray:
    """`H` with a hyperedge of one member for each node that has none yet."""
    lacking = H @ (H.sum(0) == 1) == 0
    return sp.hstack([H, sp.eye_array(H.shape[0], format="csc")[:, lacking]], format="csr")
