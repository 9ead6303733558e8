import numba
import pytest

import rabbet as rb


@pytest.fixture
def db(con):
    return rb.connect(con)


@pytest.fixture(params=["python", "njit"])
def host(request):
    """A decorator: each test runs its function as it is, and compiled."""
    return numba.njit if request.param == "njit" else lambda function: function
