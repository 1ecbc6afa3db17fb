import os

import pytest

from tfhnn import datasets


@pytest.fixture(scope="session")
def public():
    """`datasets.load`, for tests that need the real files."""
    if not os.environ.get("TFHNN_DATA"):
        pytest.skip("TFHNN_DATA is not set")
    return datasets.load
