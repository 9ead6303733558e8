// Where records enter and leave a running plan.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "stream/record/block.hpp"

namespace rabbet::stream {

// What has come so far to a source that is filled while the plan runs.
struct Arrivals {
    std::int64_t count = 0;
    bool is_final = false;
};

// Delivers the records of a declared stream in order. A caller may read as far ahead as arrivals() allows.
class Source {
  public:
    virtual ~Source() = default;

    // Fills the block with the next records, and returns their number. That is block.count, unless a record
    // cannot be read: then the call returns those before it, and the call that would deliver it first throws
    // DataError or IOError, as does each later one.
    virtual std::size_t read(Block block) = 0;

    // The index of the first record that the input could not fill, once read() has delivered that record. It
    // is NULL where data was missing, and all later records are NULL. A source that wraps has none.
    virtual std::optional<std::int64_t> exhausted_at() const = 0;

    // Whether it lets one slot run even if it has no record, as RetractorDB's files do.
    virtual bool runs_when_empty() const { return true; }

    // If above 0, record n + period() equals record n, for every n. A file of coefficients has the period 1.
    virtual std::size_t period() const { return 0; }

    // A source has these either always or never. Without them, any number of records can be read.
    virtual std::optional<Arrivals> arrivals() const { return std::nullopt; }
};

// Takes the records of a stream in order.
class Sink {
  public:
    virtual ~Sink() = default;

    // Copies the records, and changes nothing in the block. May throw IOError.
    virtual void append(Block block) = 0;
};

}  // namespace rabbet::stream
