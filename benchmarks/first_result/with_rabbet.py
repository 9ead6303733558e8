import duckdb

import rabbet as rb
from benchmarks import bodies
from benchmarks.first_result import QUERY

con = duckdb.connect()
rb.register(con, rb.udf(bodies.haversine))
print(con.execute(QUERY).fetchall()[0][0], flush=True)
