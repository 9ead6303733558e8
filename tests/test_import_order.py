"""rabbet shares a process with libraries that bring their own LLVM, OpenMP, Arrow and C++ runtime."""

from importlib.util import find_spec

import pytest

# Each imports its library and works with it.
USES = {
    "rabbet": """
import math, duckdb, rabbet as rb, rabbet.stream as rdb
@rb.udf
def root(x: float) -> float:
    return math.exp(math.log(x) / 2)
with duckdb.connect() as con, rdb.Engine() as engine:
    rb.register(con, root)
    rb.register(engine, root)
    assert con.sql("SELECT round(root(9))").fetchall() == [(3.0,)]
""",
    "numba": """
import numba
if "total" not in globals():
    total = numba.njit(lambda n: n * 2**62)
assert total(4) == 0  # it wraps, as without rabbet
""",
    "pandas": "import pandas\nassert pandas.DataFrame({'s': ['a', 'b', 'a']}).groupby('s').size().max() == 2",
    "torch": "import torch\nassert (torch.ones(99, 99) @ torch.ones(99, 99)).max() == 99",
}
TOGETHER = "assert numba.njit(lambda x: root(x))(4.0) == root(pandas.Series([4.0]))[0]"


# In the rotations of a list, each comes first and last, and each pair in both orders.
@pytest.mark.parametrize(
    "order",
    [
        "rabbet numba pandas",
        "pandas numba rabbet",
        "rabbet numba pandas torch",
        "numba pandas torch rabbet",
        "pandas torch rabbet numba",
        "torch rabbet numba pandas",
    ],
)
def test_any_order_works(script, order):
    if "torch" in order and find_spec("torch") is None:
        pytest.skip("needs PyTorch: make test-torch")
    uses = [USES[name] for name in order.split()]
    assert script("\n".join([*uses, TOGETHER, *uses, "print('done')"]), prelude="") == "done"
