"""The trained hypergraph networks that the paper compares with."""

from collections.abc import Callable

from tfhnn.reproduce.rivals.allset import AllDeepSets, AllSetTransformer
from tfhnn.reproduce.rivals.base import Rival
from tfhnn.reproduce.rivals.convolutions import HCHA, HGNN, HNHN, DeepHGNN, UniGCNII
from tfhnn.reproduce.rivals.diffusions import EDHNN, HDSode, PhenomNN
from tfhnn.reproduce.rivals.hypergcl import HyperGCL

RIVALS: dict[str, Callable[..., Rival]] = {
    "hgnn": HGNN,
    "hcha": HCHA,
    "hnhn": HNHN,
    "unigcnii": UniGCNII,
    "alldeepsets": AllDeepSets,
    "allsettransformer": AllSetTransformer,
    "phenomnn": PhenomNN,
    "ed-hnn": EDHNN,
    "deep-hgnn": DeepHGNN,
    "hypergcl": HyperGCL,
    "hds-ode": HDSode,
}
