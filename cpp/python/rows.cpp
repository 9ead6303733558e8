#include "python/rows.hpp"

#include <algorithm>

#include "kernel/interrupts.hpp"
#include "os/threads.hpp"

namespace rabbet::python {

Rows::Rows(Caller& caller, std::span<PyObject* const> arguments)
    : caller_(caller), frame_(caller.take_frame()) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        frame_->columns.at(i)->reset(1);
        caller.codecs_[i].write(arguments[i], *frame_->columns[i], 0);
    }
    scan_.emplace(std::static_pointer_cast<const TableKernel>(caller.kernel()), frame_->arguments.data());
}

nb::object Rows::next() {
    if (is_running_) throw nb::value_error("another thread is reading these rows");
    if (position_ == available_) refill();
    return caller_.codecs_.back().read(*frame_->columns.back(), position_++);
}

void Rows::refill() {
    // It runs ahead by no more rows than have been read, since they may be slow to make.
    constexpr std::int64_t most_rows = 1024;
    if (!scan_) throw nb::stop_iteration();
    Output& output = *frame_->columns.back();
    output.reset(std::clamp<std::int64_t>(2 * available_, 1, most_rows));
    scan_->context.interruptible = os::is_main_thread();
    if (os::is_main_thread()) watch_interrupts();

    is_running_ = true;
    std::optional<nb::gil_scoped_release> unlocked(std::in_place);
    const std::optional<std::int64_t> produced = scan_->next(output);
    unlocked.reset();
    is_running_ = false;

    position_ = 0;
    available_ = produced.value_or(0);
    if (available_ != 0) return;
    const Error error = scan_->context.error;
    scan_.reset();
    if (!produced) caller_.raise(error);
    throw nb::stop_iteration();
}

}  // namespace rabbet::python
