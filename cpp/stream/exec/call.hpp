// Nodes that run the kernel of a registered function.
#pragma once

#include "stream/exec/columns.hpp"
#include "stream/exec/failures.hpp"
#include "stream/plan/plan.hpp"

namespace rabbet::stream::exec {

// Where a call stands in the plan.
struct Site {
    Call call;
    std::string stream;
    Timing timing;  // the stream's
    Failures* failures;
};

// It has its stream's timing, and is neither shared nor deferred. So the function runs on just the records
// that the plan asks for, and a failure belongs to one slot.
class CallNode : public Node {
  public:
    // The first inputs are the arguments, which have these types.
    CallNode(Site site, std::vector<Input> inputs, std::vector<FieldType> types);

    bool may_guess() const override { return !kernel().is_volatile && !kernel().may_run_long; }

  protected:
    const Kernel& kernel() const { return *site_.call.kernel; }
    // False if there is an error, which then is the context's.
    bool passes(std::optional<KernelError> error);
    // Enters the kernel as a scalar one, and stores the records from `first` on.
    // After a failure it stores those before it.
    bool run_on(const rabbet::Column* const* columns, Output& output, std::int64_t first);

    const Site site_;
    Context context_;
    std::vector<Argument> rows_;  // of each argument
    ArgumentColumns arguments_;
    ResultColumn result_;

  private:
    // The most records that evaluate() takes.
    virtual std::size_t batch() const { return tile_rows; }
    // Stores the records, or returns false with the error in the context. Then it is called again for fewer,
    // unless run_on() has found the record.
    virtual bool evaluate(std::int64_t first, std::size_t count, Workspace& workspace) = 0;

    void compute(std::int64_t from, std::int64_t to, Workspace& workspace) final;
    std::int64_t end_of_use(std::int64_t from, std::int64_t to) const;
    void note_failure(std::int64_t record) const;

    std::optional<std::int64_t> failed_record_;
};

// An input after the arguments is an INTEGER. Where that is not 0, the result is NULL without a call.
class ScalarCall final : public CallNode {
  public:
    using CallNode::CallNode;

  private:
    bool evaluate(std::int64_t first, std::size_t count, Workspace& workspace) override;
};

}  // namespace rabbet::stream::exec
