"""What the default estimators put through the pipeline. A learner says what it suits."""

from tfhnn.features import target_features
from tfhnn.stacking.boosting import Boosting, ExtraBoosting
from tfhnn.stacking.centroids import Centroids, PresenceCentroids
from tfhnn.stacking.kernel_ridge import KernelRidge
from tfhnn.stacking.logistic import Logistic
from tfhnn.stacking.pipeline import Recipe
from tfhnn.stacking.ridge import Ridge
from tfhnn.stacking.word_means import WordMeans

RECIPE = Recipe(
    own_learners={
        "own": [Centroids, Ridge, KernelRidge, Logistic],
        "words": [PresenceCentroids, WordMeans],
        "numeric": [Boosting],
    },
    graph_learners={"propagated": [Centroids, Ridge, KernelRidge, Logistic]},
    target_features=[
        target_features.label_spreading,
        target_features.soft_label_means,
        target_features.label_means,
        target_features.class_compatibility,
    ],
    kind_features=[
        target_features.label_spreading,
        target_features.comember_means,
        target_features.class_compatibility,
        target_features.structural_ridge,
    ],
    scarce_features=[target_features.spectral_ridge],
    context_learners=[Ridge, ExtraBoosting],
)
