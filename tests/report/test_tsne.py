import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness

from tfhnn.embedding import unit_rows
from tfhnn.report.tsne import tsne


@pytest.mark.parametrize("count", [40, 300])
def test_keeps_neighbours_as_well_as_scikit_learns(count):
    points = unit_rows(load_digits().data[:count].astype(np.float32))
    reference = TSNE(perplexity=min(25, count / 3), max_iter=400, random_state=0)
    expected = trustworthiness(points, reference.fit_transform(points))
    assert trustworthiness(points, tsne(points)) > expected - 0.02


def test_points_that_coincide_stay_together():
    places = tsne(np.repeat(np.eye(3, dtype=np.float32), 100, 0)).reshape(3, 100, 2)
    assert places.std(1).max() < places.mean(1).std(0).max()
