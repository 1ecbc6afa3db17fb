"""The usual names of columns, and finding a column by them."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from tfhnn.exceptions import AmbiguityError, InputError, examples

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
KEY = GROUP + ID[1:2]
MEMBER = _tiers("node member vertex", "item", _MEMBERS)
MEMBER_LIST = _tiers("nodes members vertices", "items", _MEMBERS.replace(" ", "s ") + "s people")
MEMBERS = tuple(one | many for one, many in zip(MEMBER, MEMBER_LIST, strict=True))
WEIGHT = _tiers("weight", "groupweight hyperedgeweight edgeweight")
QUANTITY = _tiers("memberweight", "quantity qty")
KIND = _tiers("groupkind hyperedgekind edgekind", "kind")
_PAIRS = ["source", "target"], ["from", "to"], ["src", "dst"]
HYPERGRAPH = _tiers("hypergraph", "graph network")


@lru_cache(2**17)  # a wide table's names are looked through many times
def spelling(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@lru_cache(2**17)
def stem(name: str) -> str:
    """What `Order ID`, `order_no` and `OrderName` have in common."""
    return re.sub(r"(?<=.)(ids?|no|number|code|key|names?)$", "", spelling(name))


def is_code(name: str) -> bool:
    """Whether a name ends as those of ids do."""
    return stem(name) != spelling(name)


def kind_of(name: str) -> str | None:
    """What a column such as `edge_type` gives the kind of. It is "" for plain `type`."""
    found = re.fullmatch(r"(.*)(type|kind)", stem(name))
    return found[1] if found else None


def matching(columns: Iterable[str], usual: Usual) -> list[str]:
    """The columns whose names are in the surest tier that has any."""
    stems = [(name, stem(name) + "s" * spelling(name).endswith("ids")) for name in columns]
    for tier in usual:
        if found := [name for name, word in stems if word in tier]:
            # `product_name` gives way to `product_id`, which names the same things more exactly.
            return [name for name in found if not spelling(name).endswith("name")] or found
    return []


def numbered(columns: Sequence[str]) -> list[str]:
    """Columns of members side by side, such as `Item 1` and `Item 2`, or `source` and `target`."""
    families: dict[str, dict[int, str]] = {}
    for name in columns:
        if parts := re.fullmatch(r"(\D+)(\d{1,6})(\D*)", spelling(name)):
            families.setdefault(parts[1] + parts[3], {})[int(parts[2])] = name
    counted = [w for w, found in families.items() if 1 < len(found) >= max(found) and 1 in found]
    if words := matching(counted, MEMBER):
        return list(families[words[0]].values())
    return list(columns) if list(map(spelling, columns)) in _PAIRS else []


def spelled(columns: Sequence[str], given: str) -> list[str]:
    """The column named exactly `given`, or else those that differ only in case or punctuation."""
    if given in columns:
        return [given]
    return [name for name in columns if spelling(name) == spelling(given)]


def select(columns: Sequence[str], given: str) -> list[str]:
    """The column of that name, or else those at a position from 1, such as 2, 2-5 or 2-."""
    found = spelled(columns, given) if given in columns or not is_position(given) else []
    if len(found) > 1:
        raise InputError(
            f"more than one column could be meant: {examples(found)}. Spell it exactly"
        )
    if not found and is_position(given):
        first, dash, last = given.partition("-")
        stop = int(last or (len(columns) if dash else first))
        found = list(columns[int(first) - 1 : stop]) if stop <= len(columns) else []
    if not found:
        raise InputError(
            f"no column is named {given!r}. Choose from {examples(columns, 12)}, or give a "
            f"position from 1 to {len(columns)}"
        )
    return found


def select_all(columns: Sequence[str], given: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for one in given for name in select(columns, one)))


def is_position(given: str) -> bool:
    return bool(re.fullmatch(r"[1-9][0-9]*(-[0-9]*)?", given))


def find_column(
    columns: Sequence[str], given: str | int | None, usual: Usual = (), option: str = ""
) -> str | None:
    """The column that the user named, or else the only one with a usual name, or else None."""
    found = matching(columns, usual) if given is None else select(columns, str(given))
    if len(found) > 1:
        why = f"more than one column could be meant: {examples(found)}"
        if not option:
            raise InputError(f"{why}. Rename one")
        raise AmbiguityError(why, {repr(name): {option: name} for name in found[:3]})
    return found[0] if found else None


def flag(option: str) -> str:
    """An option as the command line and Python spell it, for a message."""
    return f"--{option.replace('_', '-')} (in Python, {option}=...)"
