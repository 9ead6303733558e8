"""Lists, sets, dicts and arrays in a body hold what is put in them."""

import gc

import numba
import pytest
from differential import cases, check_bodies, define, refusal

import rabbet as rb


@pytest.mark.parametrize("grow", ["xs.append({})", "xs.insert(1, {})", "xs.extend([{}])"])
def test_a_list_does_not_depend_on_what_was_compiled_before(grow):
    head = "(n: int, x: float) -> float"
    widening = define(head, f"xs = [n]\n{grow.format('x if n else -x')}\nxs[1]")
    adding = define(head, f"xs = [x]\n{grow.format('n')}\nxs[1]")
    gc.disable()  # Numba's types live on until a collection
    try:
        assert rb.udf(widening)(3, 1.5) == 1.5
        assert rb.udf(adding)(3, 1.5) == 3
        assert numba.njit(adding)(3, 1.5) == 3
    finally:
        gc.enable()


def test_containers_widen_and_search_without_loss():
    bodies = [
        "a = {1}\na.add(x)\nsum(a)",
        "b = {1.5}\nb.add(n)\nsum(b)",
        "c = {1}\nc.update([x])\nsum(c)",
        "d = []\nd.append(n)\nd.append(x)\nd.append(None)\nd[0] + d[1]",
        "e = [x]\ne += [n]\ne.extend(range(2))\ne.extend(e)\ne[0] = n\nsum(e)",
        *cases("""
            x in [2, 3]; x in {2, n}; x in (2, 3.5); x in range(5); x in {2: 1}; [2, 3].count(x)
            (1, 2.5, n).index(x); (2, 3).index(n); ("a", "b").index(chr(95 + n)); (2, x).count(2)
            [2, 3, 2].index(n, -2); [2, 3].index(n, 0, 1); MIXED[n % 2]; sum([v for v in MIXED])
            round(x / 3, ndigits=2); round(n + 2**60, 1) - 2**60
        """),
    ]
    check_bodies("n: int, x: float", "float", bodies, [(2, 2.5), (3, 2.0), (7, 0.5)], MIXED=[1, 2.5])


@pytest.mark.parametrize(
    "body",
    [
        "xs = [0] * 3\nxs[0] = x\nxs[0]",
        "xs = [0]\nxs[len(xs) - 1] += x\nxs[0]",
        "xs = [0]\nxs += [x]\nxs[1]",
        "xs = [0]\nxs[:] = [x]\nxs[0]",
        "xs = [[0]]\nxs[0].append(x)\nxs[0][1]",
        "xs = [(0, 0)]\nxs[0] = (1, x)\nxs[0][1]",
        "xs = {1: 0}\nxs[1] = x\nxs[1]",
        "xs = {1: 0}\nxs[x] = 1\nxs[1]",
        "xs = {1: 0}\nxs.setdefault(2, x)\nxs[2]",
    ],
)
def test_a_float_does_not_go_among_integers(body):
    message = refusal("(x: float) -> float", body)
    assert message.startswith("body, line ")
    assert "cannot hold" in message
    assert "[0.0] * n" in message


def test_a_store_into_an_array_is_checked_as_by_numpy():
    bodies = [
        "a = np.zeros(2, np.int8)\na[0] = n\na[0]",
        "b = np.zeros((2, 2), np.uint16)\nb[1, n % 2] = n\nb.sum()",
        "c = np.zeros(2, np.int8)\nc[:] = n\nc[1]",
        "d = np.zeros(2, np.int8)\nd[:] = [1, n]\nd[1]",
        "e = np.zeros(2, np.int32)\ne[0] = x\ne[0]",
        "f = np.zeros(2, np.int8)\nf.fill(n)\nf[1]",
    ]
    rows = [(5, 2.0), (127, -2.5), (128, 1e10), (-1, float("nan")), (70000, float("inf"))]
    check_bodies("n: int, x: float", "int", bodies, rows)
    body = "a = np.zeros(1, np.uint8)\na[0] = n\na[0]"
    assert rb.udf(wrapping=True)(define("(n: int) -> int", body))(257) == 1


def test_a_list_argument_has_the_truth_and_the_extremes_of_a_list():
    bodies = cases("""
        1 if xs else 2; not xs; bool(xs[1:]); 1 if maybe else 2; not maybe; len(xs) if xs and maybe else -1
        max(xs); min(xs); max([x for x in xs]); min(range(len(xs))); max(zip(xs, xs))[0]
        len(max([str(x) for x in xs])); any(xs); all(xs); any([x > 1 for x in xs]); all((1, len(xs)))
    """)
    lists = [[], [0.0], [2.0], [0.0, 3.5, -1.0]]
    rows = [(xs, maybe) for xs in lists for maybe in (None, [], [0])]
    check_bodies("xs: list[float], maybe: list[int] | None", "float", bodies, rows)
