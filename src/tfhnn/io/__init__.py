"""Reading and writing files, and converting from and to other libraries' objects."""

from tfhnn.io.attributes import read_features, read_labels
from tfhnn.io.groups import read_hypergraph, read_hypergraphs, read_times
from tfhnn.io.writers import write_hypergraph, write_matrix, write_table

__all__ = [
    "read_features",
    "read_hypergraph",
    "read_hypergraphs",
    "read_labels",
    "read_times",
    "write_hypergraph",
    "write_matrix",
    "write_table",
]
