"""For which items a summary holds, and how firmly."""

from dataclasses import dataclass

from tfhnn import thresholds
from tfhnn.persistence.state import stored

# Two labelled co-members each help to predict the other, so they are right or wrong together.
CROSS_VALIDATION_EFFECT = 2.0
WITHOUT_FEATURES_EFFECT = 2.6  # then they have nothing else to go by

SHARES = "class shares"


@stored(
    "scope", "n_effective", "design_effect", "n_predicted", "n_unrepresented", "bias", "n_labels"
)
@dataclass(frozen=True)
class Scope:
    """How the held-out labels relate to the items to predict.

    Attributes
    ----------
    n_effective : float
        What the labels are worth, once they are weighted to resemble those items.
    design_effect : float
        How many times larger the variance of a score is than for independent labels.
    n_predicted, n_unrepresented : int
        The unlabelled items, and those of them that are unlike nearly all labelled ones.
    bias : str
        In what the labelled items plainly differ from the others, if they do.
    n_labels : int
        The held-out labels, where weights have repeated some and dropped others.
    """

    n_effective: float
    design_effect: float = 1.0
    n_predicted: int = 0
    n_unrepresented: int = 0
    bias: str = ""
    n_labels: int = 0

    @property
    def n_independent(self) -> float:
        """The score on the items to predict has its own luck, unless they are too few to score."""
        return 1 / (self.design_effect / self.n_effective + 1 / self._n_scored)

    @property
    def _n_scored(self) -> float:
        return max(self.n_predicted, self.n_effective) if self.n_predicted else float("inf")

    @property
    def is_firm(self) -> bool:
        """Whether a figure can be given for the items that are represented."""
        few = self.n_unrepresented > self.n_predicted / 2
        return not self.bias or (self.n_effective >= thresholds.WEIGHTED_LABELS and not few)

    @property
    def doubts_shares(self) -> bool:
        return self.bias == SHARES and not self.is_firm

    @property
    def is_whole(self) -> bool:
        """Whether it also holds for all."""
        most = thresholds.UNREPRESENTED_SHARE * self.n_predicted
        return self.is_firm and self.n_unrepresented <= most

    def sentences(self) -> list[str]:
        if not self.bias:
            return []
        found = [f"The labelled nodes are no random sample: they differ in their {self.bias}."]
        if self.n_unrepresented:
            found.append(
                f"They cannot speak for {self.n_unrepresented:,} of the {self.n_predicted:,} "
                "others, which get no figure and wider sets or intervals."
            )
        if self.is_firm:
            found.append(
                "The figures are weighted to hold for the "
                + ("rest." if self.n_unrepresented else "unlabelled nodes.")
            )
        elif not self.n_unrepresented:
            found.append("Too few resemble the others for a figure to be given.")
        if not self.is_whole:
            found.append(
                "For a figure, label 200 nodes drawn at random, and give them as validation labels."
            )
        return found
