#include "kernel/scalar.hpp"

#include "kernel/process.hpp"

namespace rabbet {

Status ScalarKernel::run(Context& context, const Column* const* arguments, Output& output) const {
    const std::size_t words = word_count(output.rows());
    ValidityWord* active = output.validity;
    for (std::size_t i = 0; i < parameters.size(); ++i) {
        const ValidityWord* valid = arguments[i]->validity;
        if (valid == nullptr || parameters[i].optional) continue;
        for (std::size_t word = 0; word < words; ++word) active[word] &= valid[word];
    }
    if (!may_run_long) return entry(&context, arguments, &output, output.rows());
    const InterruptScope scope(context.interruptible);
    return entry(&context, arguments, &output, output.rows());
}

std::string ScalarKernel::sql_signature() const {
    std::string text = "(";
    for (const Type& parameter : parameters) text += (text.size() == 1 ? "" : ", ") + parameter.sql();
    return text + ") -> " + result.sql();
}

}  // namespace rabbet
