"""The report's lists of single items: top risks, uncertain answers and doubtful labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tfhnn.report.opening import is_rare
from tfhnn.report.subject import Subject
from tfhnn.targets.classes import Classes
from tfhnn.targets.numbers import amount

MOST = 20


class Listing(NamedTuple):
    title: str
    text: str
    headings: Sequence[str]
    rows: Sequence[Sequence[object]]


def listings(subject: Subject) -> list[Listing]:
    found = _top(subject), _doubtful(subject), _uncertain(subject)
    return [listing for listing in found if listing and listing.rows]


def _top(subject: Subject) -> Listing | None:
    answers, noun = subject.answers, subject.noun
    rows = subject.asked[~answers.uninformed[subject.asked]]
    if answers.target.numeric:
        numbers, bounds = answers.decoded, answers.intervals(0.9)
        best = rows[np.argsort(-numbers[rows], kind="stable")[:MOST]].tolist()
        text = f"Among the unlabelled {noun}s. The range is a 90% interval."
        cells = [
            [*subject.answered(i), amount(numbers[i]), " to ".join(map(amount, bounds[i]))]
            for i in best
        ]
        return Listing(
            "Highest predictions", text, [*subject.headings, "Prediction", "Range"], cells
        )
    if (positive := answers.positive()) is None:
        return None
    risks, name = answers.predictions[:, positive], answers.target.classes.tolist()[positive]
    best = rows[np.argsort(-risks[rows], kind="stable")[:MOST]].tolist()
    text = f"The unlabelled {noun}s that are likeliest to be {name!r}."
    cells = [[*subject.answered(i), f"{risks[i]:.1%}"] for i in best]
    return Listing("Top risks", text, [*subject.headings, "Probability"], cells)


def _uncertain(subject: Subject) -> Listing | None:
    answers, proba = subject.answers, subject.answers.predictions
    if not isinstance(answers.target, Classes) or is_rare(answers.summary):
        return None
    rows, cells = subject.asked[~answers.uninformed[subject.asked]], []
    for row in rows[np.argsort(proba[rows].max(1), kind="stable")[:MOST]].tolist():
        best = np.argsort(-proba[row], kind="stable")[:2]
        pairs = [(answers.target.classes[i], f"{proba[row, i]:.1%}") for i in best]
        cells.append([*subject.answered(row), *pairs[0], *pairs[1]])
    headings = [*subject.headings, "Answer", "Probability", "Runner-up", "Probability"]
    text = f"The unlabelled {subject.noun}s most worth checking."
    return Listing("Least certain answers", text, headings, cells)


def _doubtful(subject: Subject) -> Listing | None:
    if (held := subject.held_out) is None:
        return None
    target, cells = subject.answers.target, []
    for row, given, predicted, last, *_ in held.issues(target).head(MOST).iter_rows():
        shown = [given, predicted, f"{last:.1%}"]
        if target.numeric:
            shown = [*map(amount, (given, predicted, last))]
        elif isinstance(given, list):
            shown[:2] = (", ".join(map(str, labels)) or "(none)" for labels in (given, predicted))
        if given != predicted:
            cells.append([*subject.labelled(row), *shown])
    last = "Difference" if target.numeric else "Chance of the given"
    text = f"Of {len(held.rows):,} labels, each predicted without itself, these fit worst."
    return Listing("Doubtful labels", text, [*subject.headings, "Given", "Model says", last], cells)
