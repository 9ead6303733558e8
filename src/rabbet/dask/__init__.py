"""Queries and plans with rabbet's functions over many partitions, as Dask dataframes. Needs the dask extra.

>>> import dask.dataframe as dd, rabbet as rb, rabbet.dask
>>> double = rb.udf(lambda x: 2 * x, name="twice", signatures=[((int,), int)])
>>> frame = dd.from_dict({"x": [1, 2, 3, 4]}, npartitions=2)
>>> rabbet.dask.query("SELECT max(twice(x)) AS most FROM part", frame, double).compute().most.tolist()
[4, 8]
"""

from importlib.util import find_spec

if not all(map(find_spec, ("dask", "pandas", "pyarrow"))):
    raise ModuleNotFoundError(
        "rabbet.dask needs Dask and its dataframes. In rabbet's clone: pip install '.[dask]'", name="dask"
    )

from rabbet.dask.plans import run
from rabbet.dask.queries import query

__all__ = ["query", "run"]
