#include "kernel/symbols.hpp"

#include <exception>

#include "kernel/interrupts.hpp"
#include "kernel/output.hpp"
#include "os/threads.hpp"

namespace rabbet {

namespace {

// Returns the first element's row, or -1 without memory.
std::int64_t append_list(Column* list, std::int64_t row, std::int64_t length) noexcept {
    try {
        return static_cast<Output*>(list)->append_list(row, length);
    } catch (const std::exception&) {
        return -1;
    }
}

const char* read_bytes(const Text* entry, std::int64_t* size) noexcept {
    const std::string_view bytes = entry->view();
    *size = static_cast<std::int64_t>(bytes.size());
    return bytes.data();
}

bool write_bytes(Column* column, std::int64_t row, const char* bytes, std::size_t size) noexcept {
    try {
        static_cast<Output*>(column)->write_text(row, {bytes, size});
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

bool has_no_null(const Column* column, std::int64_t begin, std::int64_t length) noexcept {
    return column->has_no_null(begin, length);
}

}  // namespace

std::vector<Symbol> kernel_symbols() {
    return {
        {"rabbet_append_list", append_list},          {"rabbet_read_bytes", read_bytes},
        {"rabbet_write_bytes", write_bytes},          {"rabbet_has_no_null", has_no_null},
        {"rabbet_interrupt_count", &interrupt_count}, {"rabbet_is_interruptible", is_interruptible},
        {"rabbet_is_stack_low", os::is_stack_low},
    };
}

}  // namespace rabbet
