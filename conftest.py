"""Collecting doctests imports every module, so leave out those whose extra is not installed."""

from importlib.util import find_spec

NEEDS = {
    "torch": ["nn", "reproduce", "propagation/device.py"],
    "dask": ["propagation/cluster.py"],
}
collect_ignore = [
    f"src/tfhnn/{path}"
    for module, paths in NEEDS.items()
    if not find_spec(module)
    for path in paths
]
