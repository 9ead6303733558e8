// The functions that a program has registered for its plans.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rabbet {
struct Kernel;
}

namespace rabbet::stream {

struct Function {
    // The class of its kernels: ScalarKernel, another AggregateKernel than Collector, or Collector.
    enum class Form : std::uint8_t { scalar, aggregate, collector };

    std::string name;
    Form form = Form::scalar;
    std::vector<std::shared_ptr<const Kernel>> overloads;
};

// Names compare without case.
class Functions {
  public:
    // Each replaces any function of its name; one of RQL's own only with `override`. Throws
    // std::invalid_argument, and adds none, if a name cannot be had.
    void add(const std::vector<Function>& functions, bool override);

    const Function* find(std::string_view name) const;
    const std::map<std::string, Function>& by_key() const { return by_key_; }

  private:
    void check_name(const std::string& name, bool override) const;

    std::map<std::string, Function> by_key_;
};

}  // namespace rabbet::stream
