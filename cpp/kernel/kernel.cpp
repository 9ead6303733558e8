#include "kernel/kernel.hpp"

#include "kernel/interrupts.hpp"
#include "kernel/listed.hpp"
#include "os/threads.hpp"

namespace rabbet {

std::string Kernel::sql_signature() const {
    return "(" + listed(parameters, ", ", &Type::sql) + ") -> " + result.sql();
}

void Kernel::drop_null_rows(const Column* const* arguments, std::span<ValidityWord> words) const {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ValidityWord* valid = arguments[i]->validity;
        if (valid == nullptr || parameters[i].optional) continue;
        for (std::size_t word = 0; word < words.size(); ++word) words[word] &= valid[word];
    }
}

Status Kernel::enter(Context& context, const void* input, Column* output, std::int64_t count) const {
    if (!may_run_long) return entry(&context, input, output, count);
    const InterruptScope scope(context.interruptible);
    return entry(&context, input, output, count);
}

void Kernel::heed_interrupts(Context& context) const {
    context.interruptible = may_run_long && os::is_main_thread();
    if (context.interruptible) watch_interrupts();
}

}  // namespace rabbet
