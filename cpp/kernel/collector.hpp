// The aggregate that keeps each group's rows, and hands them to a scalar kernel as lists.
#pragma once

#include "kernel/aggregate.hpp"

namespace rabbet {

class Collector final : public AggregateKernel {
  public:
    // The description's entry is a scalar kernel's, which takes a list of each parameter.
    explicit Collector(const Kernel& description);

    [[nodiscard]] Status finalize(Context& context, States states, Output& output) const override;
    void destroy(States states) const noexcept override;

  protected:
    Status add_rows(Workspace& workspace, const Column* const* arguments, States states,
                    std::int64_t count) const override;
    Status add_states(Workspace& workspace, States sources, States targets) const override;

  private:
    void start(const Workspace& workspace, State* state) const;

    Kernel finish_;
};

}  // namespace rabbet
