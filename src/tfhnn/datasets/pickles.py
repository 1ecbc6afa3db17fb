"""Opening the published pickles as plain data, with no code in them run."""

import io
import pickle
from collections import defaultdict
from copyreg import _reconstructor  # type: ignore[attr-defined]
from typing import Any

import numpy as np
import scipy.sparse as sp

from tfhnn.exceptions import InputError

# Files from Python 2 and old SciPy use other module names, so only the last name is looked up.
_PLAIN = {
    "_reconstruct": np.empty(0).__reduce__()[0],
    "_reconstructor": _reconstructor,
    "csr_matrix": sp.csr_matrix,
    "defaultdict": defaultdict,
    "dtype": np.dtype,
    "list": list,
    "ndarray": np.ndarray,
    "object": object,
    "scalar": np.int64(0).__reduce__()[0],
    "set": set,
}


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _PLAIN:
            raise InputError(f"the pickle asks for {module}.{name}, which is not plain data")
        return _PLAIN[name]


def plain_data(contents: bytes) -> Any:
    return _PlainUnpickler(io.BytesIO(contents), encoding="latin1").load()
