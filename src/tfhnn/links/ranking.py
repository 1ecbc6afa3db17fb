"""The few largest of many scores, several times quicker than a partition."""

from typing import Any

import numpy as np

from tfhnn.jit import kernel


@kernel
def keep_best(scores: Any, best: Any) -> int:
    """Fill `best` with the positions of the highest scores, highest first, and count them."""
    kept, bar = 0, -np.inf
    for position in range(len(scores)):
        score = scores[position]
        if kept < len(best) or score > bar:
            kept = min(kept + 1, len(best))
            at = kept - 1
            while at and scores[best[at - 1]] < score:
                best[at] = best[at - 1]
                at -= 1
            best[at], bar = position, score if at == kept - 1 else scores[best[kept - 1]]
    return kept


@kernel
def largest(scores: Any, count: int) -> Any:
    """For each row, the columns of its `count` highest scores."""
    best = np.empty((len(scores), count), np.int32)
    for row in range(len(scores)):
        keep_best(scores[row], best[row])
    return best
