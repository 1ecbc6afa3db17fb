"""Which columns of ids, related tables and own columns a table's trees rely on."""

from collections import defaultdict

import numpy as np

from tfhnn.preprocessing.columns import TextColumn
from tfhnn.stacking.boosting import Boosting
from tfhnn.stacking.pipeline import Stack
from tfhnn.tables.featuriser import TableFeaturiser
from tfhnn.tables.rows import Schema

Shares = dict[str, float]


def importances(stack: Stack, featuriser: TableFeaturiser, schema: Schema) -> tuple[Shares, Shares]:
    """The shares of the groups and of the columns in the trees' gain, which add up to 1.

    An intersection's is split among its columns. There are none unless the trees read everything.
    """
    last = [model.learners[-1] for model in stack.models]
    trees = [one for learner in last if isinstance(learner, Boosting) for one in learner.trees]
    gains = np.sum([one.gains for one in trees], 0)
    if not (featuriser.with_labels and gains.any()):
        return {}, {}
    own = featuriser.own
    numeric, heard, topics = np.split(
        gains / gains.sum(), np.cumsum([own.n_numeric, len(featuriser.names)])
    )
    groups: Shares = defaultdict(float)
    columns: Shares = defaultdict(float)
    for source, share in zip(featuriser.sources, heard.tolist(), strict=True):
        for name in source:
            groups[name] += share / len(source)
    for name, share in zip(own.owners(schema), numeric.tolist(), strict=True):
        (groups if name in schema.key_names else columns)[name] += share
    if len(topics):
        texts = [c.name for c in own.encoder.columns or () if isinstance(c, TextColumn)]
        columns[" and ".join(texts) or "rare categories"] += float(topics.sum())
    return dict(groups), dict(columns)
