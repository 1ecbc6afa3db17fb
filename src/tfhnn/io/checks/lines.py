"""Whether rows of text can be taken for one group a line."""

from collections import Counter

from tfhnn.exceptions import AmbiguityError, examples
from tfhnn.io.formats.grid import Row
from tfhnn.io.guess import evidence
from tfhnn.io.guess.evidence import FEW, NUMBER, are_codes, cells_in, fits, mostly, shapes
from tfhnn.preprocessing import names


def are_lines(rows: list[Row]) -> bool:
    """Lines stand only if members mingle along them, and no place in them has a meaning."""
    places, widest = evidence.places(rows[1:]), max((len(row.cells) for row in rows), default=0)
    if len(rows) < 2 or mostly(len(row.cells) == 1 for row in rows):
        return True
    signs = evidence.places_apart, evidence.firsts_differ, evidence.leading_numbers
    if any(sign(rows) for sign in signs) or evidence.is_matrix(rows):
        return False
    placed = {(place, cell) for row in rows for place, cell in enumerate(row.cells) if cell}
    moves = len(placed) > len({cell for _, cell in placed})
    if not mostly(len(row.cells) == len(places) > 1 for row in rows):
        return moves or len(rows[0].cells) < widest or len(cells_in(rows)) - len(placed) < 3
    # Rows of one length look like a table. Numbers mingle by accident, so they prove little.
    numeric = [shapes(cells) == {NUMBER} for cells in places if shapes(cells)]
    weighed = widest == len(places) <= 4 and numeric[-1:] == [True]
    return moves and widest > 2 and not weighed and len({*numeric}) == 1


def check_separator(rows: list[Row], mark: str) -> None:
    """Stop at a separator that is only the more regular one, as commas are in "Li, J.; Ng, A."."""
    if mostly(len(row.cells) == len(rows[0].cells) > 2 for row in rows):
        return
    rivals = {"\t": rows, ";": rows} if mark == "," else {}
    if len(rows) >= FEW and mark != " ":
        rivals[" "] = [row for row in rows if len(row.filled) == 1]
    for rival, suspects in rivals.items():
        found = [row for row in suspects if rival in "".join(row.cells)]
        if 2 * len(found) > len(rows):
            why = f"either {mark!r} or {rival!r} could separate cells, as in row {found[0].number}"
            cures = {repr(m): {"separator": m.replace("\t", "tab")} for m in (rival, mark)}
            raise AmbiguityError(why, cures)


def check_first_line(top: Row, below: list[Row]) -> None:
    """Stop at a first line that is unlike all the others, since it may be a header or a title."""
    counts, widest = Counter(cells_in(below)), all(len(r.cells) <= len(top.cells) for r in below)
    many = len(below) >= FEW
    coded = (are_codes(counts) and (widest or many)) or (are_codes(top.cells) and widest and many)
    # Some groups share no member with any other, but then seldom just one.
    alone = evidence.chance_unseen(counts.elements()) ** len(top.cells) < evidence.UNLIKELY
    alone &= all(max(counts[cell] for cell in row.cells) > 1 for row in below if row.cells[1:])
    named = names.matching([cell.removesuffix("s") for cell in top.cells], names.GROUP)
    fresh = counts.keys().isdisjoint(top.cells)
    if fresh and (alone or ((coded or (named and many)) and not any(fits(top.cells, below)))):
        skips = {"a header or a title": top.number, "a group": top.number - 1}
        why = f"row {top.number} ({examples(top.cells)}) is unlike the others"
        raise AmbiguityError(why, {meaning: {"skip_rows": n} for meaning, n in skips.items()})
