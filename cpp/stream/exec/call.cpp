#include "stream/exec/call.hpp"

#include <utility>

#include "stream/exec/apply.hpp"
#include "stream/rql/spelling.hpp"

namespace rabbet::stream::exec {
namespace {

Timing timing_at(const Site& site) {
    return {site.timing.interval, site.timing.origin - site.call.lookback, site.timing.tail};
}

}  // namespace

CallNode::CallNode(Site site, std::vector<Input> inputs, std::vector<FieldType> types)
    : Node(site.call.result, timing_at(site)),
      site_(std::move(site)),
      rows_(types.size()),
      arguments_(kernel(), std::move(types)),
      result_(kernel().result, element) {
    this->inputs = std::move(inputs);
}

bool CallNode::passes(std::optional<KernelError> error) {
    if (!error) return true;
    context_.error = *std::move(error);
    return false;
}

// Not ScalarKernel::run, which the compiler would bind to this binary's copy of Kernel::enter.
bool CallNode::run_on(const rabbet::Column* const* columns, Output& output, std::int64_t first) {
    const bool is_ok = kernel().enter(context_, static_cast<const void*>(columns), &output, output.rows()) ==
                       rabbet::Status::ok;
    std::int64_t rows = is_ok ? output.rows() : context_.failed_row;
    if (passes(result_.store(series, first, rows)) && is_ok) return true;
    failed_record_ = first + rows;
    return false;
}

void CallNode::compute(std::int64_t from, std::int64_t to, Workspace& workspace) {
    const std::int64_t end = end_of_use(from, to);
    kernel().heed_interrupts(context_);
    // A class does not tell which record has failed, and a volatile one cannot run again to find out.
    std::size_t most = kernel().is_volatile && site_.call.form == Function::Form::aggregate ? 1 : batch();
    while (from < end) {
        const std::size_t count = std::min(most, static_cast<std::size_t>(end - from));
        failed_record_.reset();
        if (evaluate(from, count, workspace)) {
            from += static_cast<std::int64_t>(count);
            continue;
        }
        from = failed_record_.value_or(from);
        if (context_.error.category == KernelError::interrupted().category) {
            series.extend(from);
            throw Interrupted();
        }
        if (failed_record_ || count == 1) {
            note_failure(from);
            break;
        }
        most = count / 2;
    }
    if (from == to) return;
    std::fill(series.nulls(from), series.nulls(to), 1);
    clear_nulls(series.values(from), series.nulls(from), static_cast<std::size_t>(to - from), element);
    series.note_nulls(from, to);
}

// From the slot of a failure on, inputs may hold NULLs that stand for no real record.
std::int64_t CallNode::end_of_use(std::int64_t from, std::int64_t to) const {
    const Failure* failure = site_.failures->earliest();
    if (!failure) return to;
    if (site_.failures->includes(*this)) return from;
    const std::int64_t end = end_at(timing, failure->slot);
    return std::clamp(emission_time(timing, end - 1) == failure->slot ? end - 1 : end, from, to);
}

void CallNode::note_failure(std::int64_t record) const {
    const std::int64_t user = std::max(record, site_.timing.origin);
    const Location where = site_.call.location;
    site_.failures->add({this, record, emission_time(timing, user),
                         "line " + std::to_string(where.line) + ", column " + std::to_string(where.column) +
                             ": " + site_.call.name + " failed in record " +
                             std::to_string(user - site_.timing.origin) + " of " + rql::quoted(site_.stream) +
                             ": " + context_.error.text()});
}

bool ScalarCall::evaluate(std::int64_t first, std::size_t count, Workspace& workspace) {
    for (std::size_t i = 0; i < rows_.size(); ++i) rows_[i] = rows_of(inputs[i], first, count, workspace);
    const std::byte* skip =
        inputs.size() > rows_.size() ? rows_of(inputs.back(), first, count, workspace).values : nullptr;
    if (!passes(arguments_.load(rows_, count, reinterpret_cast<const std::int32_t*>(skip)))) return false;
    Output& output = result_.begin(series, first, count);
    if (const ValidityWord* active = arguments_.active())
        std::copy_n(active, word_count(output.rows()), output.validity);
    return run_on(arguments_.columns(), output, first);
}

}  // namespace rabbet::stream::exec
