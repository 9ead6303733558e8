// What explain() says about a plan.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stream/plan/plan.hpp"
#include "stream/storage/descriptor.hpp"

namespace rabbet::stream {

struct StreamOutline {
    std::string name;
    std::shared_ptr<const Descriptor> descriptor;
    bool hidden = false;
    Location location;
    Fraction interval;
    std::int64_t origin = 0;
    std::int64_t tail = 0;
    // As RQL spells it: a source's kind, or the operator with {0} and {1} for the operands.
    std::string operation;
    std::vector<std::size_t> operands;  // places in the outline
    std::string path;                   // of a source
    bool repeats = false;
    bool disposable = false;
    std::vector<std::string> kernels;  // the work that it adds to that of the streams before it
};

// In execution order. Throws CompileError if the plan needs too much memory.
std::vector<StreamOutline> outline(const Plan& plan);

}  // namespace rabbet::stream
