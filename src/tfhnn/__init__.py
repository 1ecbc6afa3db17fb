"""Learning on hypergraphs with training-free message passing."""

import lazy_loader

__version__ = "0.2.0.dev0"

# The names in __init__.pyi load on first use, so that `tfhnn --help` imports no numerical library.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
