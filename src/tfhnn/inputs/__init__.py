"""Joining labels and features to the nodes of a hypergraph."""

from tfhnn.inputs.columns import CategoryColumn, NumberColumn, TextColumn
from tfhnn.inputs.features import (
    FeatureEncoder,
    Known,
    encode_features,
    feature_matrix,
    join_features,
)
from tfhnn.inputs.labels import join_labels

# What a saved model may hold. The names of these classes and their fields are a file format.
STORED = (FeatureEncoder, NumberColumn, CategoryColumn, TextColumn)

__all__ = [
    "STORED",
    "FeatureEncoder",
    "Known",
    "encode_features",
    "feature_matrix",
    "join_features",
    "join_labels",
]
