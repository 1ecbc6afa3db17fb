import os

import pytest

from tfhnn import datasets, jit


@pytest.fixture(scope="session")
def public():
    """`datasets.load`, for tests that need the real files."""
    if not os.environ.get("TFHNN_DATA"):
        pytest.skip("TFHNN_DATA is not set")
    return datasets.load


@pytest.fixture(params=["plain", "compiled"])
def form(request, monkeypatch):
    """Send every job, whatever its size, to the plain forms, and then to the kernels."""
    monkeypatch.setattr(jit, "spared", lambda work: request.param == "plain")
