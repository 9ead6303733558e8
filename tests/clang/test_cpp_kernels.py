"""C++ in SQL and over arrays."""

import math
from typing import NamedTuple

import duckdb
import numba
import numpy as np
import pytest
from numba import cloudpickle

import rabbet as rb

lib = rb.cpp(r"""
#include <atomic>
#include <set>
double wave(double x, double y) { return std::exp(-x) * std::cos(y); }
template <class T> T square(T x) { return x * x; }
std::optional<std::string> shout(std::string_view text, std::optional<int> times) {
    if (!times) return std::nullopt;
    return std::string(text) + std::string(*times, '!');
}
long length(const char* text) { return std::strlen(text); }
double first(std::span<const double> x) { return x.empty() ? 0 : x[0]; }
std::vector<long> digits(long x) { return {x / 10, x % 10}; }
std::pair<long, double> split(double x) { return {long(x), x - long(x)}; }
long alive = 0;
struct Guard { Guard() { ++alive; } Guard(const Guard&) { ++alive; } ~Guard() { --alive; } };
long checked(long x) { Guard guard; if (x == 3) throw std::domain_error("not three"); return x; }
double factor = 2;
double scaled(double x) { return factor * x; }

struct Mean {
    long n = 0;
    double sum = 0;
    void update(double x) { ++n; sum += x; }
    void combine(const Mean& other) { n += other.n; sum += other.sum; }
    std::optional<double> finalize() const { return n ? std::optional(sum / n) : std::nullopt; }
};
std::atomic<long> states = 0;
struct Different {
    std::set<std::string> seen;
    Different() { ++states; }
    Different(const Different& other) : seen(other.seen) { ++states; }
    ~Different() { --states; }
    void update(const std::string& x) { if (x == "bad") throw std::domain_error("bad row"); seen.insert(x); }
    void combine(const Different& other) { seen.insert(other.seen.begin(), other.seen.end()); }
    long finalize() const { return seen.size(); }
};
long count_states() { return states; }
struct Thief {
    std::vector<double> x;
    void update(double) {}
    void combine(Thief& other) { x.swap(other.x); }
    long finalize() { return 0; }
};
""")


class Parts(NamedTuple):
    whole: int
    fraction: float


def test_vector_math_gives_the_bits_of_the_same_function_in_python(ask):
    @rb.udf
    def in_python(x: float, y: float) -> float:
        return math.exp(-x) * math.cos(y)

    wave = rb.udf(lib.wave)
    sql = "SELECT count(*) FROM range(5000) t(i) WHERE wave(i / 999, i) = in_python(i / 999, i)"
    assert ask(sql, wave, in_python) == [5000]
    assert str(wave.explain()).replace("wave", "in_python") == str(in_python.explain())
    x = np.linspace(0, 5, 50)
    assert wave(x, 1.0).tolist() == in_python(x, 1.0).tolist() == [wave(each, 1.0) for each in x]


def test_types(ask):
    functions = [
        rb.udf(lib.shout),
        rb.udf(lib.digits),
        rb.udf(lib.length, name="bytes_in"),
        rb.udf(lib.first, name="first_of"),
    ]
    functions.append(rb.udf(lib.square, signatures=[((int,), int), ((float,), float)]))
    functions.append(rb.udf(lib.split, name="parts", signatures=[((float,), Parts)]))
    sql = """SELECT (shout('ö', 2), shout('a', NULL), shout(NULL, 1), first_of([1.5]), digits(42),
                     square(3), square(0.5::DOUBLE), parts(2.5), bytes_in('ö'), bytes_in(NULL))"""
    assert ask(sql, *functions) == [
        ("ö!!", None, None, 1.5, [4, 2], 9, 0.25, {"whole": 2, "fraction": 0.5}, 2, None)
    ]


def test_a_template_needs_signatures():
    with pytest.raises(rb.CompileError, match=r"square is overloaded or a template. Pass signatures="):
        rb.udf(lib.square)


def test_a_python_function_calls_cpp_and_sees_its_variables(ask):
    @rb.udf
    def mixed(x: float) -> float:
        mean = lib.Mean()
        mean.update(lib.scaled(x))
        return mean.sum + lib.digits(42)[0]

    assert ask("SELECT mixed(1)", mixed) == [6]
    lib.factor = 3
    assert ask("SELECT mixed(1)") == [mixed(1.0)] == [7]


def test_an_exception_fails_the_query(ask):
    checked = rb.udf(lib.checked)
    with pytest.raises(duckdb.Error, match=r"checked.*CppError.*not three"):
        ask("SELECT sum(checked(i)) FROM range(9) t(i)", checked)
    assert ask("SELECT sum(checked(nullif(i, 3))) FROM range(9) t(i)") == [33]
    for call in (lambda: checked(np.arange(9)), numba.njit(lambda: checked(3))):
        with pytest.raises(rb.CppError, match="not three"):
            call()
    assert lib.alive == 0


def test_aggregates_in_each_shape(script):
    printed = script(
        """
        from clang.test_cpp_kernels import lib
        con = duckdb.connect()
        rb.register(con, rb.aggregate(lib.Mean, name="average"), rb.aggregate(lib.Different))
        con.execute("CREATE TABLE t AS SELECT i, i % 3000 k, nullif(i % 17, 3) x FROM range(150000) r(i)")
        for shape in [
            "SELECT {} FROM t",
            "SELECT {} FROM t WHERE i < 0",
            "SELECT k, {} FROM t GROUP BY k ORDER BY k",
            "SELECT i, {} OVER (ORDER BY i ROWS 40 PRECEDING) FROM t WHERE i < 3000 ORDER BY i",
            "SELECT i, {} OVER (PARTITION BY k % 5) FROM t WHERE i < 3000 ORDER BY i",
        ]:
            for own, built_in in [("average(x)", "avg(x)"), ("different(x::TEXT)", "count(DISTINCT x)")]:
                assert con.sql(shape.format(own)).fetchall() == con.sql(shape.format(built_in)).fetchall()
        con.sql("SELECT different(x::TEXT) FROM t GROUP BY i LIMIT 5").fetchall()
        try:
            con.sql("SELECT different(if(i = 140000, 'bad', 'good')) FROM t GROUP BY k").fetchall()
        except duckdb.Error as error:
            print("CppError" in str(error), "bad row" in str(error))
        con.sql("SELECT 1").fetchall()
        print(rb.aggregate(lib.Different)(np.array(["a", "b", "a"])), lib.count_states())
        """
    )
    assert printed == "True True\n2 0"


def test_what_is_no_aggregate():
    with pytest.raises(rb.CompileError, match="Guard has no method update"):
        rb.aggregate(lib.Guard)
    with pytest.raises(rb.CompileError, match="combine"):
        rb.aggregate(lib.Thief)(np.ones(2))


def test_pickles_compile_again_in_another_process(script, tmp_path):
    things = lib, lib.Mean, lib.square, rb.udf(lib.wave), rb.aggregate(lib.Mean), rb.aggregate(lib.Different)
    (tmp_path / "things").write_bytes(cloudpickle.dumps(things))
    printed = script(f"""
        import pickle
        lib, Mean, square, wave, mean, different = pickle.load(open({str(tmp_path / "things")!r}, "rb"))
        assert Mean is lib.Mean
        print(square(3), wave(0.0, 0.0), mean(np.arange(3.0)), different(np.array(["a"])), lib.count_states())
    """)
    assert printed == "9 1.0 1.0 1 0"
