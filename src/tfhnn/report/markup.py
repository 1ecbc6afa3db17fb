"""Building HTML and SVG as a tree, so that all text is escaped when it is written."""

from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree.ElementTree import Element


def tag(name: str, /, *children: Any, **attributes: Any) -> Element:
    """An element that holds either text or other elements. Write `class_` and `text_anchor`."""
    spelled = {
        key.rstrip("_").replace("_", "-"): f"{value:.4g}"
        if isinstance(value, float)
        else str(value)
        for key, value in attributes.items()
    }
    element = Element(name, spelled)
    element.extend(child for child in children if isinstance(child, Element))
    element.text = "".join(child for child in children if isinstance(child, str))
    return element


def shortened(value: Any, most: int = 40) -> str:
    text = str(value)
    return text if len(text) <= most else text[: most - 1] + "\u2026"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    head = tag("tr", *(tag("th", name, scope="col") for name in header))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="scroll")


def facts(values: dict[str, str]) -> Element:
    pairs = (tag("div", tag("dt", name), tag("dd", value)) for name, value in values.items())
    return tag("dl", *pairs)


def section(title: str, note: str, *content: Element, wide: bool = False) -> Element:
    parts = tag("h2", title), tag("p", note) if note else None, *content
    return tag("section", *parts, class_="wide" if wide else "")
