"""The report's charts. They draw the numbers that they are given, and compute none."""

from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from tfhnn.report.markup import shortened, tag

# The first six are Okabe and Ito's, which most colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#7b4fc9"]
COLOURS += ["#8c564b", "#86b817", "#d9c500"]
GREY = "#9aa0a8"
WIDTH, HEIGHT = 460, 300
LEFT, RIGHT, TOP, BOTTOM = 44, WIDTH - 18, 22, HEIGHT - 52  # the edges of a plot with axes


def _svg(description: str, height: int, *parts: Element) -> Element:
    return tag("svg", *parts, viewBox=f"0 0 {WIDTH} {height}", role="img", aria_label=description)


def _text(text: str, x: float, y: float, anchor: str = "middle", style: str = "") -> Element:
    return tag("text", text, x=x, y=y, text_anchor=anchor, class_=style)


def _x(share: float) -> float:
    return float(LEFT + share * (RIGHT - LEFT))


def _y(share: float) -> float:
    return float(BOTTOM - share * (BOTTOM - TOP))


def _axes(title: str) -> Iterator[Element]:
    for share in (0, 0.25, 0.5, 0.75, 1):
        yield tag("line", x1=LEFT, x2=RIGHT, y1=_y(share), y2=_y(share))
        yield _text(f"{share:.0%}", LEFT - 6, _y(share) + 4, "end", "soft")
    yield _text(title, _x(0.5), HEIGHT - 5, style="soft")


def bars(shares: dict[str, float]) -> Element:
    """Horizontal bars. The first is the model's, and the others are baselines."""
    parts = []
    for i, (name, share) in enumerate(shares.items()):
        y, length = 34 * i, share * (WIDTH - 160)
        parts += [
            _text(name, 98, y + 17, "end"),
            tag("rect", x=106, y=y, width=length, height=24, rx=3, class_="soft" if i else ""),
            _text(f"{share:.1%}", 112 + length, y + 17, "start"),
        ]
    return _svg("Accuracy beside the baselines", 34 * len(shares), *parts)


def columns(names: Sequence[str], shares: Sequence[float], counts: Sequence[int]) -> Element:
    """A column for each range of degrees, with the number of nodes that it rests on."""
    parts, step = list(_axes("groups that a node is in, and number of such nodes")), 1 / len(names)
    for i, (name, share, count) in enumerate(zip(names, shares, counts, strict=True)):
        middle, width = _x((i + 0.5) * step), min(60.0, 0.7 * step * (RIGHT - LEFT))
        parts += [
            tag("rect", x=middle - width / 2, y=_y(share), width=width, height=BOTTOM - _y(share)),
            _text(f"{share:.0%}", middle, _y(share) - 5),
            _text(name, middle, BOTTOM + 14),
            _text(f"{count:,}", middle, BOTTOM + 28, style="soft"),
        ]
    return _svg("Accuracy by degree", HEIGHT, *parts)


def reliability(stated: Sequence[float], right: Sequence[float], counts: Sequence[int]) -> Element:
    """The share of right answers against the stated probability."""
    parts = list(_axes("probability that the model gave its answer"))
    parts += [_text(f"{share:.0%}", _x(share), BOTTOM + 16, style="soft") for share in (0, 0.5, 1)]
    parts.append(tag("line", x1=LEFT, y1=BOTTOM, x2=RIGHT, y2=TOP, class_="ideal"))
    for x, y, count in zip(stated, right, counts, strict=True):
        hint = tag("title", f"{count:,} nodes: said {x:.0%}, right {y:.0%}")
        radius = 2.5 + 8 * (count / max(counts)) ** 0.5
        parts.append(tag("circle", hint, cx=_x(x), cy=_y(y), r=radius, opacity=0.85))
    return _svg("Calibration", HEIGHT, *parts)


def matrix(names: Sequence[str], counts: Any) -> Element:
    """A confusion matrix as a table, each cell shaded by its share of the row."""
    short = [shortened(name, 28) for name in names]
    style = "upright" if max(map(len, short)) > 5 else ""
    head = [tag("th", tag("span", name, class_=style), scope="col") for name in short]
    body = []
    for name, row in zip(short, counts.tolist(), strict=True):
        shades = (f"--share: {0.6 * count / max(1, sum(row)):.0%}" for count in row)
        cells = (
            tag("td", f"{n:,}" if n else "", style=s) for n, s in zip(row, shades, strict=True)
        )
        body.append(tag("tr", tag("th", name, scope="row"), *cells))
    parts = tag("thead", tag("tr", tag("th"), *head)), tag("tbody", *body)
    return tag("div", tag("table", *parts, class_="matrix"), class_="scroll")


def scatter(
    title: str, points: Any, colours: Sequence[str], hints: Sequence[str], solid: Any
) -> Element:
    """Points scaled to fill a frame. Those that are not `solid` are drawn faint."""
    height, margin = 400, 12
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    shares = np.divide(points - low, span, out=np.full(points.shape, 0.5), where=span > 0)
    places = (margin + shares * (WIDTH - 2 * margin, height - 2 * margin)).tolist()
    radius = 2.6 if len(points) > 300 else 4.5
    dots = [
        tag(
            "circle", tag("title", hint), cx=x, cy=y, r=radius, fill=fill, opacity=0.3 + 0.55 * full
        )
        for (x, y), fill, hint, full in zip(places, colours, hints, solid.tolist(), strict=True)
    ]
    frame = tag("rect", x=1, y=1, width=WIDTH - 2, height=height - 2, rx=6, class_="frame")
    return tag("figure", _svg(title, height, frame, *dots), tag("figcaption", title))


def legend(colours: Sequence[str], names: Sequence[str]) -> Element:
    pairs = zip(colours, names, strict=False)
    items = (tag("li", shortened(name), style=f"--colour: {colour}") for colour, name in pairs)
    return tag("ul", *items, class_="legend")
