"""Each rival against its equations, written with dense matrices and the network's own weights."""

from math import log

import numpy as np
import pytest
import scipy.sparse as sp

torch = pytest.importorskip("torch")

from torch.nn import functional as F  # noqa: E402

from tfhnn.nn.training import seeded  # noqa: E402
from tfhnn.reproduce import catalogue  # noqa: E402
from tfhnn.reproduce.fitting import build_network  # noqa: E402
from tfhnn.reproduce.rivals import RIVALS, hypergcl  # noqa: E402
from tfhnn.reproduce.rivals.aggregation import Sparse, chain  # noqa: E402

N, WIDTH, OUTPUTS = 9, 6, 3
# A repeated hyperedge, one with a single member, and node 8 in none.
GROUPS = [[0, 1, 2], [2, 3], [2, 3], [4], [1, 3, 4, 5, 6], [6, 7]]
LOOPS = [[node] for node in range(N) if node != 4]


def incidence(groups):
    return torch.tensor([[float(node in group) for group in groups] for node in range(N)])


BARE, H = incidence(GROUPS), incidence(GROUPS + LOOPS)
DEGREES, SIZES = H.sum(1), H.sum(0)
TO_EDGES, TO_NODES = H.T / SIZES[:, None], H / DEGREES[:, None]
SYMMETRIC = torch.diag(DEGREES**-0.5) @ H @ TO_EDGES @ torch.diag(DEGREES**-0.5)
X = torch.tensor(
    sp.random_array((N, 5), density=0.5, random_state=0).toarray(), dtype=torch.float32
)


def first(net):
    return X @ net.first.weight + net.first.bias


def convolution(net, P):
    x = F.elu(P @ X @ net.first.weight + net.biases[0])
    return P @ x @ net.second.weight.T + net.biases[1]


def hnhn(net):
    edges = H.T @ (DEGREES[:, None] ** -0.5 * first(net)) / (H.T @ DEGREES**-0.5)[:, None]
    return H @ (SIZES[:, None] ** -1.5 * net.rest[2](edges.relu())) / (H @ SIZES**-1.5)[:, None]


def gcnii(net, P):
    x = start = first(net).relu()
    for depth, layer in enumerate(net.layers, 1):
        mixed, beta = 0.8 * P @ x + 0.2 * start, log(0.5 / depth + 1)
        x = ((1 - beta) * mixed + beta * mixed @ layer.weight.T).relu()
    return net.last(x)


def unigcnii(net):
    edges = torch.diag((TO_EDGES @ DEGREES) ** -0.5) @ TO_EDGES
    return gcnii(net, torch.diag(DEGREES**-0.5) @ H @ edges)


def two_layers(x, mlp):
    norm, one, _, inner_norm, _, two = mlp[:6]
    return two(inner_norm(one(norm(x)).relu()))


def deep_sets(encoder, H):
    x = encoder.first.norm(X) @ encoder.first.weight + encoder.first.bias
    _, norm, _, linear = encoder.mlps[0][:4]
    edges = two_layers(H.T @ linear(norm(x.relu())).relu(), encoder.mlps[1]).relu()
    return two_layers(H @ two_layers(edges, encoder.mlps[2]).relu(), encoder.mlps[3]).relu()


def transformer(net):
    def half(pool, A, keys_and_values):
        keys, values = (part.chunk(2, 1) for part in keys_and_values.chunk(2, 1))
        heads = []
        for seed, K, V in zip(pool.seeds[0], keys, values, strict=True):
            heads.append(seed + (F.leaky_relu(K @ seed, 0.2) + A.log()).softmax(1) @ V)
        y = pool.norms[0](torch.cat(heads, 1))
        return pool.norms[1](y + pool.feed[2](pool.feed[0](y).relu()).relu()).relu()

    edges = half(net.rest[0], H.T, first(net))
    return net.rest[-1](half(net.rest[4], H, net.rest[3](edges)))


def phenomnn(net, step):
    def normalised(A):
        A = A + torch.eye(N)
        return A / torch.outer(A.sum(1), A.sum(1)).sqrt()

    A = 2 * normalised(BARE @ BARE.T) + 3 * normalised(BARE / BARE.sum(0) @ BARE.T)
    y = start = first(net).relu()
    for _ in range(3):
        y = (1 - step) * y + step * (A @ y + start) / (A.sum(1, keepdim=True) + 1)
    return net.last(y.relu())


def ed_hnn(net, deep):
    x = start = first(net).relu()
    for _ in range(3):
        edges = TO_EDGES @ (two_layers(x, net.phi) if deep else x)
        sent = edges.expand(N, -1, -1)  # node by hyperedge by width
        if deep:
            sent = two_layers(torch.cat([x[:, None].expand_as(sent), sent], 2), net.rho)
        mixed = 0.8 * (TO_NODES[..., None] * sent).sum(1) + 0.2 * start
        x = net.psi[1](net.psi[0](mixed)).relu()
    return net.last(x)


def hds_ode(net):
    x = first(net)
    e = TO_EDGES @ x
    for step in range(3):
        if step != 1:
            x, e = x + net.node_control(x).relu(), e + net.edge_control(e).relu()
        x, e = 0.7 * x + 0.3 * TO_NODES @ e, 0.1 * e + 0.9 * TO_EDGES @ x
    return net.last(x)


PLAIN = {"hidden": WIDTH, "dropout": 0.5}
DEEP = PLAIN | {"n_layers": 3}
RESIDUAL = DEEP | {"alpha": 0.2, "strength": 0.5}
ENERGY = DEEP | {"clique": 2.0, "star": 3.0}
EQUIVARIANT = DEEP | {"alpha": 0.2, "classifier_layers": 2, "classifier_hidden": 4}
CONTRASTIVE = PLAIN | {"projection": 4, "adversary": 1.0, "contrast_weight": 0.3}
ALL_LOOPS = torch.cat([BARE, torch.eye(N)], 1)
CASES = [
    ("hgnn", PLAIN, lambda net: convolution(net, SYMMETRIC)),
    ("hcha", PLAIN, lambda net: convolution(net, TO_NODES @ TO_EDGES)),
    ("hnhn", {"hidden": WIDTH}, hnhn),
    ("unigcnii", RESIDUAL, unigcnii),
    ("deep-hgnn", RESIDUAL, lambda net: gcnii(net, SYMMETRIC)),
    ("alldeepsets", PLAIN, lambda net: net.last(deep_sets(net.encoder, H))),
    ("allsettransformer", {"heads": 2, "head_width": 3, "dropout": 0.5}, transformer),
    ("phenomnn", ENERGY | {"step": 0.4}, lambda net: phenomnn(net, 0.4)),
    ("phenomnn", ENERGY | {"step": 0.0}, lambda net: phenomnn(net, 1 / 6)),
    ("ed-hnn", EQUIVARIANT | {"depths": [0, 0, 1]}, lambda net: ed_hnn(net, False)),
    ("ed-hnn", EQUIVARIANT | {"depths": [2, 2, 1]}, lambda net: ed_hnn(net, True)),
    ("hypergcl", CONTRASTIVE, lambda net: net.last(deep_sets(net.encoder, ALL_LOOPS))),
    ("hds-ode", DEEP | {"period": 2, "node_rate": 0.3, "edge_rate": 0.9}, hds_ode),
]


@pytest.fixture(autouse=True)
def _seed():
    with seeded(0, torch.device("cpu")):
        yield


def build(name, settings, form=np.asarray):
    net = build_network(
        name, sp.csc_array(BARE.double().numpy()), form(X.numpy()), OUTPUTS, settings
    )
    for weight in net.parameters():  # so that no bias is 0 and no scale is 1
        weight.data += 0.2 * torch.randn_like(weight)
    return net.eval()


def assert_same_with_gradients(ours, dense, inputs):
    torch.testing.assert_close(ours, dense, rtol=1e-4, atol=1e-4)
    probe = torch.randn_like(ours)
    found, wanted = (
        torch.autograd.grad(y, inputs, probe, materialize_grads=True) for y in (ours, dense)
    )
    torch.testing.assert_close(found, wanted, rtol=2e-3, atol=2e-3)


def test_every_listed_rival_has_a_network_and_a_dense_check():
    assert set(catalogue.RIVALS) == set(RIVALS) == {name for name, _, _ in CASES}


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("name", "settings", "dense"), CASES, ids=[case[0] for case in CASES])
def test_outputs_and_gradients_match_the_dense_equations(name, settings, dense, form):
    net = build(name, settings, form)
    assert_same_with_gradients(net(), dense(net), list(net.parameters()))


def test_weighted_memberships_have_the_gradients_of_a_dense_incidence_matrix():
    encoder = build("hypergcl", CONTRASTIVE).encoder
    kept = torch.rand(int(ALL_LOOPS.sum()), requires_grad=True)
    weighted = ALL_LOOPS.masked_scatter(ALL_LOOPS.bool(), kept)
    assert_same_with_gradients(encoder(kept)[0], deep_sets(encoder, weighted), [kept])


def test_contrast_matches_its_definition():
    def one_way(u, v):
        def k(a, b):
            return (F.cosine_similarity(a, b, dim=0) / hypergcl.TEMPERATURE).exp()

        def others(i):
            return sum(k(u[i], v[j]) + (j != i) * k(u[i], u[j]) for j in range(N))

        return -sum((k(u[i], v[i]) / others(i)).log() for i in range(N)) / N

    u, v = (torch.randn(N, 4, requires_grad=True) for _ in range(2))
    assert_same_with_gradients(hypergcl.contrast(u, v), (one_way(u, v) + one_way(v, u)) / 2, [u, v])


def test_hypergcl_steps_its_generator_apart_from_its_classifier():
    net = build("hypergcl", CONTRASTIVE).train()
    net.optimiser(0.01, 0.0)
    before = {name: weight.clone() for name, weight in net.named_parameters()}
    net.penalty()
    for name, weight in net.named_parameters():
        assert torch.equal(weight, before[name]) != name.startswith("generator"), name


def test_attention_survives_scores_far_apart():
    settings = {"heads": 2, "head_width": 3}
    net = build_network(
        "allsettransformer", sp.csc_array(BARE.numpy()), 1e4 * X.numpy(), OUTPUTS, settings
    )
    net().sum().backward()
    assert all(weight.grad.isfinite().all() for weight in net.parameters())


def test_one_large_group_is_never_expanded_and_many_small_ones_are():
    large, small = sp.csr_array(np.ones((50_000, 1))), sp.csr_array(np.ones((3, 100)))
    assert not isinstance(chain(large, large.T), Sparse)
    assert isinstance(chain(small, small.T), Sparse)
    assert (chain(large, large.T)(torch.ones(50_000, 1)) == 50_000).all()
