#include "numba/symbols.hpp"

#include <algorithm>
#include <new>

#include "kernel/context.hpp"
#include "numba/heap.hpp"
#include "numba/median.hpp"
#include "numba/operations.hpp"
#include "numba/rounding.hpp"
#include "numba/utf8.hpp"

namespace rabbet::numba {

namespace {

// An exception that a kernel can raise, described ahead of time so that reporting it needs no interpreter.
struct KnownException {
    const char* pickle;
    std::int64_t pickle_size;
    const char* category;
    const char* message;  // null where the message is the exception's one run-time argument, a str
};

void describe(Error& error, const ExceptionInfo* raised, std::span<const KnownException> known) {
    error = {.category = "RuntimeError", .message = "compiled code that it calls raised an exception"};
    if (raised == nullptr) return;
    const auto match = std::ranges::find_if(known, [raised](const KnownException& candidate) {
        return std::string_view(candidate.pickle, candidate.pickle_size) ==
               std::string_view(raised->pickle, raised->pickle_size);
    });
    if (match == known.end()) return;
    error.origin = static_cast<int>(match - known.begin());
    error.category = match->category;
    error.message =
        match->message != nullptr ? match->message : to_utf8(*static_cast<const Unicode*>(raised->arguments));
}

void report_exception(Context* context, const ExceptionInfo* raised, const KnownException* known,
                      std::size_t count) noexcept {
    try {
        describe(context->error, raised, {known, count});
    } catch (const std::bad_alloc&) {
        context->error = Error::out_of_memory();
    }
}

TextStatus read_str(const Text* entry, Unicode* text, Allocate allocate) noexcept {
    return decode_utf8(entry->view(), *text, allocate);
}

TextStatus write_str(Column* column, std::int64_t row, const Unicode* text) noexcept {
    return write_utf8(*text, *static_cast<Output*>(column), row);
}

}  // namespace

std::vector<Symbol> runtime_symbols() {
    std::vector<Symbol> symbols{
        {"rabbet_report_exception", report_exception},
        {"rabbet_read_str", read_str},
        {"rabbet_write_str", write_str},
        {"rabbet_median", median},
        {"rabbet_round_to_digits", round_to_digits},
        {"rabbet_sweep_heap", sweep_heap},
        {"rabbet_sweep_heap_in_the_end", sweep_heap_in_the_end},
        {"rabbet_in_lanes", +[] { return false; }},  // for code that Numba links by itself
    };
    for (const auto& more : {building_symbols(), cutting_symbols(), display_symbols(), format_symbols(),
                             letter_symbols(), parsing_symbols(), search_symbols()}) {
        symbols.insert(symbols.end(), more.begin(), more.end());
    }
    return symbols;
}

}  // namespace rabbet::numba
