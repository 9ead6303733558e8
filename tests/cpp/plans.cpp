// Whole plans, run through an Engine.
#include "check.hpp"

namespace rabbet::stream::tests {
namespace {

constexpr std::string_view sources = R"(
DECLARE i INTEGER, u UINT, b BYTE, f FLOAT, d DOUBLE, s STRING[5] STREAM m, 1/3 TEXTFILE 'mixed.txt'
DECLARE x INTEGER STREAM a, 1/2 TEXTFILE 'numbers.txt'
DECLARE y DOUBLE STREAM c, 2/7 TEXTFILE 'numbers.txt' HOLD
DECLARE z INTEGER, v BYTE[3] STREAM raw, 1 BINFILE 'numbers.txt'
DECLARE h INTEGER[5] STREAM taps, 1 TEXTFILE 'taps.txt' REPEAT
)";

// Between them, these reach each operator, type and kind of storage.
constexpr std::string_view queries[]{
    "SELECT i+u, i*i, i/b, -i, ~u, i^b, f*d, Abs(i), i-2147483647, u*u, d^f STREAM o FROM m",
    "SELECT to_integer(d), to_float(u), round(f), Sqrt(i), log(d), exp(f) STREAM o FROM m",
    "SELECT isnull(i), null2zero(d), IsZero(f), Ceil(d), to_integer(u) STREAM o FROM m",
    "SELECT s+to_string(d : 9), Length(s), to_integer(s), to_double(s), s+i STREAM o FROM m RETENTION 40 3",
    "SELECT SUMC(i : 9), MIN(i : 30), MAX(d : 4), AVG(f : 3), AVG(b : 70), SUMC(u : 2) STREAM o FROM m",
    "SELECT o[0]*o[0], o[0]/3+1, o[0]^3, Floor(o[0]), to_string(o[0]) STREAM o FROM AVG(a@(1,7))",
    "SELECT * STREAM o FROM ((a#c)&2/7)+((a#c)%1/2)+(raw-5/3)",
    "SELECT * STREAM o FROM (a>4)#(c>7) RETENTION 100 VOLATILE",
    "SELECT * STREAM o FROM raw@(3,-6)+MAX(raw@(5,11))+MIN(c@(2,9))",
    "SELECT a[_]*taps[_] STREAM p FROM a@(1,5)+taps VOLATILE\nSELECT * STREAM o FROM SUMC(p)",
    "SELECT c[_]*taps[_] STREAM p FROM c@(1,-5)+taps VOLATILE\nSELECT * STREAM o FROM SUMC(p)",
    "SELECT * STREAM p FROM a@(1,40) VOLATILE\nSELECT * STREAM o FROM SUMC(p)+MIN(p)+MAX(p)",
    "LET k = 2\nSELECT raw[$]*?k+$ STREAM g[3] FROM raw\nSELECT * STREAM o FROM g[0]+g[2]",
    "VAR v = 0\nSELECT x-?v STREAM o FROM a\nRULE r ON o WHEN o[0] > 0 OR NOT o[0] DO SET ?v = o[0]/2",
};

void write_sources() {
    constexpr std::string_view integers[]{"0", "1", "-1", "7", "46341", "2147483647", "-2147483648", "NULL"};
    constexpr std::string_view naturals[]{"0", "3", "2147483648", "4294967295", "NULL"};
    constexpr std::string_view reals[]{"0", "-0", "0.5", "-2.5", "3e38", "1e-40", "2147483648", "NULL"};
    constexpr std::string_view strings[]{"\"\"", "12x", "-2e1", "\"a b\"", "longer", "NULL"};
    Random random;
    const auto pick = [&](std::span<const std::string_view> tokens) {
        return std::string(tokens[random.below(tokens.size())]) + ' ';
    };
    std::string mixed;
    std::string numbers;
    for (int record = 0; record < 3000; ++record) {
        mixed += pick(integers);
        mixed += pick(naturals);
        mixed += std::to_string(random.below(256)) + ' ';
        mixed += pick(reals);
        mixed += pick(reals);
        mixed += pick(strings);
        const bool plain = record > 100 || random.below(5) > 0;
        numbers += plain ? std::to_string(random.below(2000)) + ' ' : pick(integers);
    }
    write_file("mixed.txt", mixed);
    write_file("numbers.txt", numbers);
    write_file("taps.txt", "1 -2 3 -4 5");
}

std::string plan_of(std::string_view query) {
    return "SUBSTRAT 'memory'" + std::string(sources) + std::string(query);
}

std::string with_other_numbers(std::string query, Random& random) {
    for (char& c : query) {
        if (c >= '0' && c <= '9' && random.below(4) == 0) c = static_cast<char>('0' + random.below(10));
    }
    return query;
}

}  // namespace

void plans_give_known_records() {
    write_file("a.txt", "1 2 3 4 5 6");
    write_file("b.txt", "70 80 90");
    constexpr std::string_view cases[][2]{
        {"A+B", "1,70 2,70 3,80 4,80 5,90"},
        {"A#B", "70 1 2 80 3 4 90"},
        {"(A#B)&2", "1 2 3 4"},
        {"A-3/2", "1 3 4 6"},
        {"A@(2,-2)", "2,3 4,5"},
        {"AVG(A@(1,2))", "3/2 5/2 7/2 9/2 11/2"},
    };
    for (const auto& [from, records] : cases) {
        Engine engine;
        engine.compile(
            "DECLARE a INTEGER STREAM A, 1 TEXTFILE 'a.txt'\nDECLARE b INTEGER STREAM B, 2 TEXTFILE 'b.txt'\n"
            "SELECT * STREAM out FROM " +
            std::string(from));
        engine.run();
        const std::string text = text_of(engine);
        check(text.find("out: " + std::string(records) + '\n') != std::string::npos, text);
        check(engine.status().time == 6, "the run ends at time 6");
    }
}

void any_split_gives_the_same_records() {
    write_sources();
    Random random;
    for (const std::string_view query : queries) {
        Engine whole;
        whole.compile(plan_of(query));
        const std::int64_t slots = whole.run();
        Engine split;
        split.compile(plan_of(query));
        while (split.step()) split.run(static_cast<std::int64_t>(random.below(random.below(2) ? 5 : 900)));
        check(slots > 5000 && split.status().slots_done == slots, "slots of " + std::string(query));
        check(text_of(whole) == text_of(split), "records of " + std::string(query));
    }
}

void damaged_plans_are_run_or_refused() {
    write_sources();
    Random random;
    Engine engine;
    int ran = 0;
    for (int round = 0; round < 1000; ++round) {
        try {
            const std::string query(queries[random.below(std::size(queries))]);
            engine.compile(
                plan_of(round % 4 == 0 ? with_other_numbers(query, random) : random.damage(query)));
            engine.run(150);
            ran += text_of(engine).empty() ? 0 : 1;
        } catch (const PlanError&) {
            check(!engine.status().has_plan, "a refused plan leaves none");
        }
    }
    check(ran > 30, "some damaged plans are still plans");
}

}  // namespace rabbet::stream::tests
