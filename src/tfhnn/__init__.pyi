from . import datasets as datasets
from . import io as io
from .exceptions import DataWarning as DataWarning
from .exceptions import InputError as InputError
from .exceptions import MissingExtraError as MissingExtraError
from .exceptions import TFHNNError as TFHNNError
from .features.member_weights import estimate_member_weights as estimate_member_weights
from .graphs.classifier import HypergraphClassifier as HypergraphClassifier
from .hypergraph import Hypergraph as Hypergraph
from .io import read_features as read_features
from .io import read_hypergraph as read_hypergraph
from .io import read_labels as read_labels
from .io import write_hypergraph as write_hypergraph
from .links.evaluation import evaluate_links as evaluate_links
from .links.paper import TFHNNLinkPredictor as TFHNNLinkPredictor
from .links.predictor import LinkPredictor as LinkPredictor
from .links.sampling import sample_negatives as sample_negatives
from .links.sampling import split_hyperedges as split_hyperedges
from .nodes.classifier import NodeClassifier as NodeClassifier
from .nodes.paper import TFHNNClassifier as TFHNNClassifier
from .nodes.regressor import NodeRegressor as NodeRegressor
from .persistence.archive import load as load
from .propagation import propagate as propagate
from .tables.estimators import TableClassifier as TableClassifier
from .tables.estimators import TableRegressor as TableRegressor
from .tables.transformer import GroupFeatures as GroupFeatures

__version__: str
