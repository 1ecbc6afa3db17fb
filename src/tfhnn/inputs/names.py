"""The usual names of columns, and finding a column by them."""

import re
from collections.abc import Iterable, Sequence

from tfhnn.errors import InputError, examples

Usual = tuple[frozenset[str], ...]  # tiers of names, the surest first


def _tiers(*tiers: str) -> Usual:
    return tuple(frozenset(tier.split()) for tier in tiers)


_MEMBERS = "product author user customer person participant student employee actor tag gene sku"

ID = _tiers("node", "id", "vertex member item")
LABEL = _tiers("label", "class target", "category y")
GROUP = _tiers(
    "hyperedge group",
    "edge basket order transaction invoice receipt cart trip session",
    "paper article publication document team committee bill meeting event project thread",
)
MEMBER = _tiers("node member vertex", "item", _MEMBERS)
MEMBER_LIST = _tiers("nodes members vertices", "items", _MEMBERS.replace(" ", "s ") + "s people")
MEMBERS = tuple(one | many for one, many in zip(MEMBER, MEMBER_LIST, strict=True))
WEIGHT = _tiers("weight", "groupweight hyperedgeweight edgeweight")
QUANTITY = _tiers("memberweight", "quantity qty")
HYPERGRAPH = _tiers("hypergraph", "graph network")


def spelling(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def stem(name: str) -> str:
    """What `Order ID`, `order_no` and `OrderName` have in common."""
    return re.sub(r"(?<=.)(ids?|no|number|code|key|names?)$", "", spelling(name))


def matching(columns: Iterable[str], usual: Usual) -> list[str]:
    """The columns whose names are in the surest tier that has any."""
    stems = [(name, stem(name) + "s" * spelling(name).endswith("ids")) for name in columns]
    for tier in usual:
        if found := [name for name, word in stems if word in tier]:
            # `product_name` gives way to `product_id`, which names the same things more exactly.
            return [name for name in found if not spelling(name).endswith("name")] or found
    return []


def spelled(columns: Sequence[str], given: str) -> list[str]:
    """The column named exactly `given`, or else those that differ only in case or punctuation."""
    if given in columns:
        return [given]
    return [name for name in columns if spelling(name) == spelling(given)]


def find_column(
    columns: Sequence[str], given: str | None, usual: Usual = (), option: str = ""
) -> str | None:
    """The column that the user named, or else the only one with a usual name, or else None."""
    if given is None:
        found = matching(columns, usual)
    else:
        found = spelled(columns, given)
        if not found:
            raise InputError(f"no column is named {given!r}. Choose from {examples(columns, 12)}")
    if len(found) > 1:
        cure = f"Choose one with {flag(option)}" if option else "Rename one"
        raise InputError(f"more than one column could be meant: {examples(found)}. {cure}")
    return found[0] if found else None


def flag(option: str, value: str = "") -> str:
    """An option as the command line and Python spell it, for a message."""
    on_command_line = f"--{option.replace('_', '-')} {value}".strip()
    return f"{on_command_line} (in Python, {option}={repr(value) if value else '...'})"
