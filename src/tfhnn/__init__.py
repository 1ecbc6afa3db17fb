"""Learning on hypergraphs with training-free message passing."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that `tfhnn --help` imports no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
