#include "python/caller.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <optional>

#include "kernel/scalar.hpp"

namespace rabbet::python {

Caller::Frame::Frame(const Kernel& kernel) {
    for (const Type& type : kernel.parameters) {
        arguments.push_back(columns.emplace_back(std::make_unique<OwnedColumn>(type)).get());
    }
    columns.push_back(std::make_unique<OwnedColumn>(kernel.result));
}

Caller::Caller(std::shared_ptr<const Kernel> kernel, const std::vector<std::string>& parameter_names,
               const std::vector<nb::object>& value_types, nb::object make_exception)
    : kernel_(std::move(kernel)), make_exception_(std::move(make_exception)) {
    for (std::size_t i = 0; i < parameter_names.size(); ++i) {
        codecs_.emplace_back(value_types[i], kernel_->name + "(): argument '" + parameter_names[i] + "'");
    }
    codecs_.emplace_back(value_types.back(), kernel_->name + "(): the result");
}

std::unique_ptr<Caller::Frame> Caller::take_frame() {
    auto frame = spare_frame_ ? std::move(spare_frame_) : std::make_unique<Frame>(*kernel_);
    kernel_->heed_interrupts(frame->context);
    return frame;
}

void Caller::keep_frame(std::unique_ptr<Frame> frame) {
    constexpr std::size_t largest_kept = std::size_t{256} << 10;
    const auto is_small = [](const auto& column) { return column->memory() <= largest_kept; };
    if (std::ranges::all_of(frame->columns, is_small)) spare_frame_ = std::move(frame);
}

void Caller::raise(const Error& error) const {
    // After Ctrl-C, Python's own handler has the last word.
    if (PyErr_CheckSignals() == 0) {
        const nb::object exception = make_exception_(error.category, error.message, error.origin);
        PyErr_SetObject(exception.type().ptr(), exception.ptr());
    }
    throw nb::python_error();
}

nb::object Caller::try_call(std::span<PyObject* const> arguments) {
    if (arguments.size() != kernel_->parameters.size()) return {};
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (!codecs_[i].is_single(arguments[i])) return try_map(arguments);
    }
    return call(arguments);
}

nb::object Caller::call(std::span<PyObject* const> arguments) {
    if (arguments.size() != kernel_->parameters.size()) throw nb::type_error("wrong number of arguments");
    std::unique_ptr<Frame> frame = take_frame();
    for (const auto& column : frame->columns) column->reset(1);
    for (std::size_t i = 0; i < arguments.size(); ++i) codecs_[i].write(arguments[i], *frame->columns[i], 0);
    OwnedColumn& result = *frame->columns.back();
    std::optional<nb::gil_scoped_release> unlocked;
    if (kernel_->may_run_long) unlocked.emplace();
    const Status status = kernel_as<ScalarKernel>().run(frame->context, frame->arguments.data(), result);
    unlocked.reset();
    if (status != Status::ok) raise(frame->context.error);
    nb::object value = codecs_.back().read(result, 0);
    keep_frame(std::move(frame));
    return value;
}

}  // namespace rabbet::python
