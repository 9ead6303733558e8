// Runs a plan in blocks of slots.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "stream/plan/plan.hpp"
#include "stream/record/ports.hpp"

namespace rabbet::stream {

// A declared stream has a source, and one for which needs_sink() holds has a sink.
struct Port {
    Source* source = nullptr;
    Sink* sink = nullptr;
};

// Streams are numbered as in the plan, and their records as they are stored: from 0 at the origin.
class Executor {
  public:
    // Keeps no reference to the plan. Throws CompileError if it needs too much memory.
    explicit Executor(const Plan& plan);
    ~Executor();

    // Comes before the first slot, with one port for each stream. Sources and sinks must outlive the last.
    void connect(std::span<const Port> ports, bool until_eof);

    // Runs up to `max_slots` slots, but no more than a few milliseconds take, and returns their number: 0
    // only at the end of input, or of what has arrived. If a source fails, the slot that reads from it stores
    // its records and throws without being counted. A slot in which a function fails stores nothing. After
    // any exception but Interrupted it must not be called again.
    std::int64_t advance(std::int64_t max_slots);

    std::int64_t slots_done() const;
    Fraction time() const;
    bool end_of_input() const;
    std::int64_t record_count(std::size_t stream) const;

    // These two are for a stream without a sink, of which the latest Stream::depth records can be read.
    std::int64_t retained_from(std::size_t stream) const;
    void read(std::size_t stream, std::int64_t first, Block block);

  private:
    class Run;
    std::unique_ptr<Run> run_;
};

}  // namespace rabbet::stream
