"""Making a request to fit safe: no column that leaks, and no effect of the order of the data."""

import numpy as np

from tfhnn._typing import Block, Indices, Mask, Matrix
from tfhnn.features.matrices import take, take_sparse
from tfhnn.preprocessing.columns import CategoryColumn, NumberColumn
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.preprocessing.leaks import SEPARATES, separating, warn_of
from tfhnn.preprocessing.order import Order
from tfhnn.preprocessing.selection import select
from tfhnn.stacking.fitting import Problem

SAMPLE_ROWS = 2000


def without_leaks(encoder: FeatureEncoder, X: Matrix, labelled: Indices) -> FeatureEncoder:
    """`X` is what the encoder made. The same one comes back if no column leaks."""
    if X is None or len(labelled) == X.shape[0]:
        return encoder
    ours, theirs = (
        _some(X, rows) for rows in (labelled, np.delete(np.arange(X.shape[0]), labelled))
    )
    if not (found := separating(ours, theirs)).any():
        return encoder
    fewer = encoder.without(_whole_columns(found, encoder, ours), SEPARATES)
    warn_of({name: why for name, why in fewer.left_out.items() if name not in encoder.left_out})
    return fewer


def _some(X: Matrix, rows: Indices) -> Block:
    rows = rows[:: len(rows) // SAMPLE_ROWS + 1]
    return (take_sparse if X.shape[1] > 4096 else take)(X, rows, np.result_type(X.dtype, "f"))


def _whole_columns(found: Mask, encoder: FeatureEncoder, ours: Block) -> Mask:
    """A table's number goes with its mark of being empty, and so do mostly leaking categories."""
    for span in encoder.spans(NumberColumn):
        found[span] = found[span].any()
    for span in encoder.spans(CategoryColumn):
        found[span] |= (ours[:, span] @ found[span]).mean() > 0.5
    return found


def in_order(problem: Problem, order: Order) -> Problem:
    X, encoder, places = problem.X, problem.encoder, order.undone.nodes
    if X is not None:
        X, encoder = select(X, order.columns, order.nodes), encoder.choosing(order.columns)
    labels = problem.train.moved(places), problem.validation.moved(places)
    return Problem(
        order.hypergraph(problem.hg), X, encoder, problem.described[order.nodes], *labels
    )
