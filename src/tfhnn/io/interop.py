"""Converting from and to the hypergraphs of XGI, HyperNetX and PyTorch Geometric."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp

from tfhnn._typing import PerNode
from tfhnn.exceptions import DataWarning, InputError, require
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.io.formats.hif import DIRECTED
from tfhnn.preprocessing.encoder import feature_matrix


def from_xgi(H: Any) -> Hypergraph:
    """Convert an ``xgi.Hypergraph``, with its ids, its order and its edges' weights and kinds."""
    _check_type(H, "xgi")
    if hasattr(H.edges, "dimembers"):
        warnings.warn(DIRECTED, DataWarning, stacklevel=2)
    weights = [H.edges[edge].get("weight", 1) for edge in H.edges]
    kinds = _if_any([H.edges[edge].get("kind") for edge in H.edges])
    return Hypergraph(H.edges.members(dtype=dict), nodes=H.nodes, weights=weights, kinds=kinds)


def to_xgi(hg: Hypergraph) -> Any:
    """Convert to an ``xgi.Hypergraph``, which has no place for member weights."""
    check_hypergraph(hg)
    H = require("xgi", "xgi").Hypergraph()
    H.add_nodes_from((node, {}) for node in hg.nodes)
    for edge, members, weight in zip(hg.hyperedge_ids, hg.hyperedges, hg.weights, strict=True):
        H.add_edge(members, idx=edge, weight=float(weight))
    if hg.kinds:
        H.set_edge_attributes(dict(zip(hg.hyperedge_ids, hg.kinds, strict=True)), "kind")
    if hg.member_weights is not None:
        _warn_lost("XGI", "member weights")
    return H


def from_hypernetx(H: Any) -> Hypergraph:
    """Convert a ``hypernetx.Hypergraph``, with its ids, its weights and its edges' kinds."""
    _check_type(H, "hypernetx")
    nodes, edges = (Hypergraph([], nodes=list(view)) for view in (H.nodes, H.edges))
    cells = H.incidences.to_dataframe
    groups, members = (cells.index.get_level_values(level).tolist() for level in (0, 1))
    where = nodes.positions(members), edges.positions(groups)
    matrix = sp.coo_array((cells["weight"].to_numpy(float), where), (nodes.n_nodes, edges.n_nodes))
    weights = H.edges.to_dataframe["weight"].astype(float).to_dict()
    hg = Hypergraph.from_incidence(
        matrix, nodes=nodes.nodes, weights=weights, hyperedge_ids=edges.nodes, weighted_members=True
    )
    return hg.with_kinds(_if_any([H.edges[edge].kind for edge in edges.nodes]))


def to_hypernetx(hg: Hypergraph) -> Any:
    """Convert to a ``hypernetx.Hypergraph``, which holds no isolated node or empty hyperedge."""
    check_hypergraph(hg)
    hnx, pd = require("hypernetx", "hypernetx"), require("pandas", "hypernetx")
    H = hg.incidence().tocoo()
    edges = [hg.hyperedge_ids[column] for column in H.col]
    nodes = [hg.nodes[row] for row in H.row]
    if len(set(nodes)) < hg.n_nodes or not hg.sizes.all():
        _warn_lost("HyperNetX", "isolated nodes and empty hyperedges")
    properties = {"uid": list(hg.hyperedge_ids), "weight": hg.weights}
    return hnx.Hypergraph(
        pd.DataFrame({"edges": edges, "nodes": nodes, "weight": H.data}),
        cell_weight_col="weight",
        edge_properties=pd.DataFrame(properties | ({"kind": hg.kinds} if hg.kinds else {})),
    )


def from_pyg(data: Any) -> Hypergraph:
    """Convert a ``HyperGraphData``, or a ``Data`` with a ``hyperedge_index``.

    The nodes are numbered from 0, so ``data.x`` can be passed as the features as it is. Weights
    come from ``hyperedge_weight`` and ``member_weight``, and kinds from ``hyperedge_kind``. A
    ``Batch`` gives its parts side by side.
    """
    _check_type(data, "torch_geometric")
    if hasattr(data, "to_data_list"):  # a batch may have shifted hyperedges by the count of nodes
        parts = [from_pyg(part) for part in data.to_data_list()]
        H = sp.block_diag([part.incidence() for part in parts])
        joined = np.concatenate([part.weights for part in parts])
        kinds = _if_any([kind for part in parts for kind in part.kinds or ()])
        return Hypergraph.from_incidence(H, weights=joined, weighted_members=True, kinds=kinds)
    name = "edge_index" if type(data).__name__ == "HyperGraphData" else "hyperedge_index"
    if name not in data:
        raise InputError(f"this {type(data).__name__} has no {name}, so it holds no hypergraph")
    index, weights, entries = (
        data[key].detach().cpu().numpy() if key in data else None
        for key in (name, "hyperedge_weight", "member_weight")
    )
    index = np.asarray(index)
    sized = "num_nodes" in data or "x" in data
    n_nodes = data.num_nodes if sized else index[0].max(initial=-1) + 1
    n_hyperedges = index[1].max(initial=-1) + 1 if weights is None else len(weights)
    try:
        values = np.ones(index.shape[1]) if entries is None else entries
        H = sp.coo_array((values, tuple(index)), (n_nodes, n_hyperedges))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} does not fit the nodes and weights: {error}") from error
    kinds, weighted = getattr(data, "hyperedge_kind", None), entries is not None
    return Hypergraph.from_incidence(H, weights=weights, weighted_members=weighted, kinds=kinds)


def to_pyg(hg: Hypergraph, X: PerNode | None = None) -> Any:
    """Convert to a ``HyperGraphData`` whose node i is ``hg.nodes[i]``, with `X` as its ``x``."""
    check_hypergraph(hg)
    module, torch = require("torch_geometric.data.hypergraph_data", "pyg"), require("torch", "pyg")
    H = hg.incidence(np.float32).tocoo()
    data = module.HyperGraphData(
        edge_index=torch.tensor(np.stack(H.coords), dtype=torch.long),
        hyperedge_weight=torch.tensor(hg.weights, dtype=torch.float32),
        num_nodes=hg.n_nodes,
    )
    if hg.member_weights is not None:
        data.member_weight = torch.tensor(H.data)
    if hg.kinds:
        data.hyperedge_kind = list(hg.kinds)
    if (x := feature_matrix(hg, X)) is not None:
        data.x = torch.tensor(x.toarray() if sp.issparse(x) else x, dtype=torch.float32)
    return data


def _if_any(kinds: list[str | None]) -> list[str | None] | None:
    return kinds if any(kind is not None for kind in kinds) else None


def _check_type(value: object, package: str) -> None:
    if not any(kind.__module__.startswith(f"{package}.") for kind in type(value).__mro__):
        raise InputError(f"expected a hypergraph from {package}, not a {type(value).__name__}")


def _warn_lost(library: str, what: str) -> None:
    warnings.warn(f"{library} has no {what}, so they are left out", DataWarning, stacklevel=3)
