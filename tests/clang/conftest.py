import importlib.util

import numba
import numpy as np
import pytest

if importlib.util.find_spec("ziglang") is None:
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(params=["python", "njit"])
def run(request):
    """run(function, *arguments), as it stands or compiled."""
    prepare = numba.njit if request.param == "njit" else lambda function: function
    return lambda function, *arguments: prepare(function)(*arguments)


@pytest.fixture
def numbers():
    return np.arange(1.0, 7.0)
