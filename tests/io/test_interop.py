import numpy as np
import pytest

import tfhnn
from tfhnn import DataWarning, Hypergraph, InputError, io

# PyTorch Geometric's import warns of its own use of PyTorch.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

EDGES = {"e": ["b", "a"], "f": ["a", "c", "007"], "g": ["b", "a"]}
HG = Hypergraph(EDGES, weights=[2, 0.5, 1])
GAPPY = Hypergraph({5: [(0, 1), 7], 0: []}, nodes=["alone", 7, (0, 1)])
WEIGHED = Hypergraph.from_incidence([[2, 0], [0.5, 1]], weights=[3, 1], weighted_members=True)


def contents(hg):
    H = hg.incidence().tocoo()
    cells = zip(H.row, H.col, H.data, strict=True)
    entries = {(hg.nodes[row], hg.hyperedge_ids[column]): value for row, column, value in cells}
    return set(hg.nodes), dict(zip(hg.hyperedge_ids, hg.weights, strict=True)), entries


def test_xgi(tmp_path):
    xgi = pytest.importorskip("xgi")
    H = io.to_xgi(HG)
    assert H.edges.members(dtype=dict) == {edge: set(nodes) for edge, nodes in EDGES.items()}
    assert H.degree("a", weight="weight") == 3.5
    for hg in (HG, GAPPY):
        back = io.from_xgi(io.to_xgi(hg))
        assert (contents(back), back.nodes) == (contents(hg), hg.nodes)
    assert io.from_xgi(xgi.Hypergraph([[1, 2], [2]])).hyperedges == [(1, 2), (2,)]
    with pytest.warns(DataWarning, match="member weights"):
        io.to_xgi(WEIGHED)


def test_hif_through_xgi(tmp_path):
    xgi = pytest.importorskip("xgi")
    tfhnn.write_hypergraph(HG, tmp_path / "ours.json")
    xgi.write_hif(xgi.read_hif(tmp_path / "ours.json"), tmp_path / "theirs.json")
    assert contents(tfhnn.read_hypergraph(tmp_path / "theirs.json")) == contents(HG)


def test_hypernetx():
    hnx = pytest.importorskip("hypernetx")
    H = io.to_hypernetx(HG)
    assert {edge: set(H.edges[edge]) for edge in H.edges} == {e: set(n) for e, n in EDGES.items()}
    assert H.edges["f"].weight == 0.5
    for hg in (HG, WEIGHED):
        assert contents(io.from_hypernetx(io.to_hypernetx(hg))) == contents(hg)
    assert contents(io.from_hypernetx(hnx.Hypergraph(EDGES))) == contents(Hypergraph(EDGES))
    with pytest.warns(DataWarning, match="isolated nodes"):
        assert set(io.to_hypernetx(HG.with_nodes(["z"])).nodes) == set(HG.nodes)


def test_pytorch_geometric():
    pyg, torch = pytest.importorskip("torch_geometric"), pytest.importorskip("torch")
    X = np.arange(4.0)[:, None]
    data = io.to_pyg(HG, X)
    layer = pyg.nn.HypergraphConv(1, 1, bias=False)
    torch.nn.init.ones_(layer.lin.weight)
    H = HG.incidence().toarray()
    expected = H @ (H.T @ X / H.sum(axis=0)[:, None]) / H.sum(axis=1)[:, None]
    np.testing.assert_allclose(layer(data.x, data.edge_index).detach(), expected, rtol=1e-6)
    for hg in (HG, GAPPY, WEIGHED):
        back = io.from_pyg(io.to_pyg(hg))
        np.testing.assert_array_equal(back.incidence().toarray(), hg.incidence().toarray())
        np.testing.assert_array_equal(back.weights, hg.weights)
    index = torch.tensor([[0, 1, 1], [0, 0, 1]])
    hg = io.from_pyg(pyg.data.Data(x=torch.ones(3, 1), hyperedge_index=index))
    assert (hg.n_nodes, hg.hyperedges) == (3, [(0, 1), (1,)])
    with pytest.raises(InputError, match="no hyperedge_index"):
        io.from_pyg(pyg.data.Data(edge_index=index))


@pytest.mark.parametrize("convert", [io.from_xgi, io.from_hypernetx, io.from_pyg])
def test_another_type_is_refused(convert):
    with pytest.raises(InputError, match="not a dict"):
        convert(EDGES)


def test_direction_is_dropped_with_a_warning():
    H = pytest.importorskip("xgi").DiHypergraph([(["a", "b"], ["c"])])
    with pytest.warns(DataWarning, match="directed"):
        assert set(io.from_xgi(H).hyperedges[0]) == {"a", "b", "c"}


@pytest.mark.parametrize("plain", [False, True])
def test_a_batch_gives_its_parts_side_by_side(plain):
    data = pytest.importorskip("torch_geometric.data")
    parts = [io.to_pyg(Hypergraph(g)) for g in ([[0, 1], [0], [1]], [[0, 1, 2], [1, 2]])]
    if plain:  # such a batch shifts the hyperedges by the count of nodes, so that they collide
        parts = [data.Data(hyperedge_index=p.edge_index, num_nodes=p.num_nodes) for p in parts]
    hg = io.from_pyg(data.Batch.from_data_list(parts))
    assert hg.hyperedges == [(0, 1), (0,), (1,), (2, 3, 4), (3, 4)]
