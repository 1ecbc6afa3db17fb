"""Reading and writing files, and converting from and to other libraries' objects."""

from tfhnn.io.attributes import read_features, read_labels
from tfhnn.io.cornell import read_node_names
from tfhnn.io.derived import from_neighbours, from_shared_values
from tfhnn.io.groups import read_candidates, read_hypergraph, read_hypergraphs, read_times
from tfhnn.io.interop import from_hypernetx, from_pyg, from_xgi, to_hypernetx, to_pyg, to_xgi
from tfhnn.io.writers import write_hypergraph, write_matrix, write_table

__all__ = [
    "from_hypernetx",
    "from_neighbours",
    "from_pyg",
    "from_shared_values",
    "from_xgi",
    "read_candidates",
    "read_features",
    "read_hypergraph",
    "read_hypergraphs",
    "read_labels",
    "read_node_names",
    "read_times",
    "to_hypernetx",
    "to_pyg",
    "to_xgi",
    "write_hypergraph",
    "write_matrix",
    "write_table",
]
