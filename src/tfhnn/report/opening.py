"""The sentences with which a report opens."""

import numpy as np

from tfhnn.exceptions import examples
from tfhnn.report.subject import Subject
from tfhnn.targets.label_sets import LabelSetSummary
from tfhnn.targets.numbers import MedianSummary, NumberSummary, amount
from tfhnn.targets.summary import RARE, ClassSummary, Summary

MEASURES = {
    "accuracy": "the accuracy",
    "AUC": "the chance of ranking a true case above another (AUC)",
    "micro-F1": "the F1 score",
    "R2": "the share explained (R²)",
    "error saved": "the share of the error saved",
}


def opening(subject: Subject) -> list[str]:
    """What was predicted, how well, against what baseline, and whether the groups helped."""
    summary = subject.answers.summary
    if summary is None:
        return [_what(subject), "There are too few labels to tell how well."]
    found = [_what(subject)]
    if summary.score is None:
        found.append("How well it does on them is not known.")
    else:
        found += [_how_well(summary, subject.noun), _groups(summary, subject.noun)]
    future = summary.skipped.get("a test on later rows")
    return [*found, *summary.caveats(), *([f"Take care: {future}."] if future else [])]


def is_rare(summary: Summary) -> bool:
    """Whether ranking one of two classes says more than the accuracy does."""
    ranked = isinstance(summary, ClassSummary) and summary.auc is not None
    return ranked and bool(np.mean(summary.truth == summary.positive) < 3 * RARE)  # type: ignore[attr-defined]


def _what(subject: Subject) -> str:
    target, noun, title = subject.answers.target, subject.noun, subject.title
    what = "a number"
    if not target.numeric:
        several = isinstance(subject.answers.summary, LabelSetSummary)
        names = examples(target.classes[np.argsort(-target.prior, kind="stable")].tolist(), 4)
        what = f"{'any' if several else 'one'} of {target.width:,} labels ({names})"
    what = f"{title!r}, {what}," if title and title != "label" else what
    whom = f"{len(subject.asked):,} unlabelled {noun}s" if len(subject.asked) else f"each {noun}"
    return f"The model predicts {what} for {whom}. It learnt from {subject.n_labels:,} examples."


def _how_well(summary: Summary, noun: str) -> str:
    if isinstance(summary, NumberSummary):
        explained = (
            f" It explains {max(summary.r2, 0):.0%} of the differences between {noun}s, give or "
            f"take {100 * summary.margin:.0f} points."
        )
        return (
            f"On average it is off by {amount(summary.mae)}. Always guessing the middle value "
            f"would be off by {amount(summary.baseline_mae)}."
        ) + explained * (not isinstance(summary, MedianSummary))
    if not isinstance(summary, ClassSummary):
        chosen = summary.predictions > 0.5
        hits = np.sum(chosen & summary.truth)
        return (
            f"It finds {hits / max(summary.truth.sum(), 1):.0%} of the true labels, and "
            f"{hits / max(chosen.sum(), 1):.0%} of those that it names are right. That is an F1 "
            f"score of {summary.score:.1%}, where the same labels for all would reach "
            f"{summary.baseline:.1%}."
        )
    accuracy = (
        f"It is right for {summary.score:.1%} of {noun}s, give or take {100 * summary.margin:.1f} "
        f"points. Always naming the commonest label would be right for {summary.baseline:.1%}."
    )
    if not is_rare(summary):
        return accuracy
    rate, share = np.mean(summary.truth == summary.positive), summary.top_share
    name, found = summary.positive_name, summary.precision_at(share) or 0
    return (
        f"Of the {share:.0%} of {noun}s that it finds likeliest to be {name}, {found:.1%} are. "
        f"Of all {noun}s, {rate:.1%} are, so it does {found / rate:.1f} times as well as picking "
        "at random."
    )


def _groups(summary: Summary, noun: str) -> str:
    """With no features, the groups are all that the model has."""
    if summary.settings.get("groups") == "none":
        return "No groups were used."
    alone, measure = summary.features_only is None, summary.title
    ours, theirs = summary.score or 0, (summary.baseline if alone else summary.features_only) or 0
    if isinstance(summary, ClassSummary) and is_rare(summary):
        ours, theirs, measure = summary.auc or 0, summary.features_only_auc or 0.5, "AUC"
    if alone and "epoch" in summary.settings:
        return "Whether the groups helped was not measured."
    # About two standard errors of a difference between scores on the same labels.
    helped = ours - max(theirs, 0) > 0.005 + 0.6 * (max(1 - theirs, 0) / summary.n_effective) ** 0.5
    verdict = "The groups helped" if helped else "The groups did not clearly help"
    others = "with nothing to go by" if alone else f"from each {noun}'s own columns alone"
    return f"{verdict}: {MEASURES[measure]} is {ours:.1%} with them, and {theirs:.1%} {others}."
