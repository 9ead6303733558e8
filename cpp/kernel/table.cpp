#include "kernel/table.hpp"

namespace rabbet {

using Method = TableKernel::Call::Method;

Scan::Scan(std::shared_ptr<const TableKernel> kernel, const Column* const* arguments)
    : kernel_(std::move(kernel)), arguments_(arguments), state_(kernel_->state_size / 8 + 1) {
    ValidityWord has_arguments = 1;
    kernel_->drop_null_rows(arguments_, {&has_arguments, 1});
    if (has_arguments == 0) stage_ = Stage::ended;
}

Scan::~Scan() {
    std::int64_t produced = 0;
    call(Method::close, nullptr, produced);
}

Status Scan::call(Method method, Output* output, std::int64_t& produced) {
    const HeapScope scope(&heap_);
    const TableKernel::Call input{method, state_.data(), arguments_, &produced};
    return kernel_->enter(context, &input, output, output == nullptr ? 0 : output->rows());
}

std::optional<std::int64_t> Scan::next(Output& output) {
    std::int64_t produced = 0;
    if (stage_ == Stage::unopened) {
        stage_ = call(Method::open, nullptr, produced) == Status::ok ? Stage::running : Stage::failed;
    }
    if (stage_ == Stage::running) {
        if (call(Method::next, &output, produced) != Status::ok) {
            stage_ = Stage::failed;
        } else if (produced < output.rows()) {
            stage_ = Stage::ended;
        }
    }
    if (stage_ == Stage::failed && produced == 0) return std::nullopt;
    return produced;
}

}  // namespace rabbet
