"""Bad source and bad calls give Clang's diagnostic, and the library stays usable."""

import numba
import pytest

import rabbet as rb

lib = rb.cpp(r"""int fine() { return 1; }
template <class T> T halved(T x) { return x.half(); }
void either(int, double) {}
void either(double, int) {}
int declared_only(int);
struct Odd {};
#include <atomic>
std::atomic<long> alive = 0; long count_alive() { return alive; }
struct Guard { Guard() { ++alive; } ~Guard() { --alive; } long one() { return 1; } };
long fail(long how) {
    Guard guard;
    if (how == 1) throw std::out_of_range("ünusual");
    if (how == 2) throw 7;
    if (how == 3) throw Odd();
    if (how == 4) throw "plain";
    assert(how != 5);
    return how;
}
template <class T> T same(T x) { return x; }
struct Tally {
    long count = 0, items[4] = {};
    Tally& operator<<(long x) { count += x; return *this; }
    long last() const { return items[3]; }
};
""")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lib.halved(1), r"<source>:2:\d+: error: member reference base type 'long'"),
        (lambda: lib.either(1.0, 1.0), r"ambiguous(.|\n)*<source>:3:6: note: candidate"),
        (lambda: lib.fine("a"), r"fine\(str\) does not compile:\nerror: too many(.|\n)*<source>:1:5: note"),
        (lambda: lib.declared_only(1), r"undefined symbol: declared_only\(int\)(.|\n)*<source>:5"),
    ],
)
def test_a_bad_call(run, call, message):
    for _ in range(2):
        with pytest.raises(rb.CppCompileError, match=message):
            run(call)
    assert lib.fine() == 1


def test_bad_source():
    with pytest.raises(rb.CppCompileError) as caught:
        rb.cpp("int fine();\nint bad() { return missing; }")
    assert str(caught.value).splitlines()[:3] == [
        "the C++ source does not compile:",
        "<source>:2:20: error: use of undeclared identifier 'missing'",
        "    2 | int bad() { return missing; }",
    ]


def test_inline_assembly(script):
    printed = script(
        """
        lib = rb.cpp('int good(int x) { asm("incl %0" : "+r"(x)); return x; } void bad() { asm("odd"); }')
        try:
            lib.bad()
        except rb.CppCompileError as error:
            print("invalid instruction mnemonic 'odd'" in str(error), lib.good(1))
    """,
        PYTHONWARNINGS="error",
    )
    assert printed == "True 2"


def test_a_constructor_that_throws_before_any_call():
    with pytest.raises(rb.CppError, match="too early"):
        rb.cpp('int early = []() -> int { throw std::runtime_error("too early"); }();')


def test_each_kind_of_exception():
    messages = [
        "ünusual",
        "type int was thrown",
        "type Odd was thrown",
        "plain",
        "<source>:16: assertion failed",
    ]
    for call in (lib.fail, numba.njit(lambda how: lib.fail(how))):
        for how, message in enumerate(messages, 1):
            with pytest.raises(rb.CppError, match=message):
                call(how)
    assert lib.count_alive() == 0


def test_prange_keeps_effects_their_order_and_exceptions(script):
    printed = script("""
        import numba
        from clang.test_cpp_errors import lib

        @numba.njit(parallel=True, nogil=True)
        def total(x):
            tally, found = lib.Tally(), 0
            tally << 5
            for i in numba.prange(4):
                tally.items[i] = i
            for i in numba.prange(4):
                found += tally.last()
            outer = lib.Guard()
            for i in numba.prange(len(x)):
                inner = lib.Guard()
                found += lib.fail(x[i]) * outer.one() * (lib.count_alive() > 1)
            return found, tally.count

        x = np.arange(10, 1010)
        print(total(x))
        x[900] = 1
        try:
            total(x)
        except rb.CppError as error:
            print(error, lib.count_alive())
    """)
    assert printed == "(509512, 5)\nünusual 0"


@pytest.mark.parametrize("text", ["int>(0); exit(1); same<int", "int\n#error", "int /* */", "", "int>"])
def test_a_template_argument_stays_one(text):
    with pytest.raises(ValueError, match=r"is not a C\+\+ type or constant"):
        lib.same[text]


def test_a_misspelt_name():
    with pytest.raises(AttributeError, match=r"has no 'halve'. Did you mean 'halved'"):
        _ = lib.halve


@pytest.mark.parametrize("options", [{"include_dirs": "one"}, {"flags": [1]}, {"libraries": None}])
def test_options_are_lists(options):
    with pytest.raises(TypeError, match="must be a list of strings or paths"):
        rb.cpp("", **options)


def test_without_clang_the_rest_works(script):
    printed = script(
        """
        import sys
        sys.modules["ziglang"] = None
        print(rb.udf(lambda x: x + 1, name="f", signatures=[((int,), int)])(1))
        try:
            rb.cpp("")
        except rb.CppCompileError as error:
            print(error)
        """,
        PATH="",
    )
    assert printed.startswith(
        '2\nrb.cpp needs Clang. Install rabbet with its cpp extra, as in `pip install ".[cpp]"`'
    )
