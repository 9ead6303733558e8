// Between a node's series and a kernel's columns. Where their layouts agree, nothing is copied.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernel/kernel.hpp"
#include "stream/exec/series.hpp"
#include "stream/record/field.hpp"

namespace rabbet::stream::exec {

using KernelError = rabbet::Error;

// The same rows of all arguments of a call.
class ArgumentColumns {
  public:
    // The kernel must outlive it. No type is RATIONAL, and FLOAT only for a float32.
    ArgumentColumns(const Kernel& kernel, std::vector<FieldType> types);

    // The call passes over the rows where `skip`, if given, is not 0. Fails where a value in a row that the
    // function would get does not fit its parameter.
    std::optional<KernelError> load(std::span<const Argument> arguments, std::size_t count,
                                    const std::int32_t* skip = nullptr);

    // A bit for each row that the function gets. Null if that is all.
    const ValidityWord* active() const { return active_.empty() ? nullptr : active_.data(); }
    const rabbet::Column* const* columns() const { return addresses_.data(); }
    // Makes columns() some of the loaded rows.
    void select(std::size_t first, std::size_t count);
    // Makes columns() the active rows alone.
    void drop_inactive();

  private:
    struct Parameter {
        const Type* type;
        FieldType given;
        std::size_t width;
        Argument loaded;  // with the values as the kernel takes them
        Buffer converted;
        Buffer dense;
        std::vector<ValidityWord> validity;
        rabbet::Column column;
    };

    void find_active(const std::int32_t* skip);
    bool is_active(std::size_t row) const;
    std::optional<KernelError> convert(Parameter& parameter);

    std::vector<Parameter> parameters_;
    std::vector<const rabbet::Column*> addresses_;
    std::vector<ValidityWord> active_;
    std::size_t count_ = 0;
};

class ResultColumn {
  public:
    // The type must outlive it.
    ResultColumn(const Type& type, Element element) : output_(type), element_(element) {}

    // What the kernel writes records from `first` on to.
    Output& begin(Series& series, std::int64_t first, std::size_t count);
    // Stores the first `rows`. It fails where a value does not fit the element, and lowers `rows` to those
    // before that.
    std::optional<KernelError> store(Series& series, std::int64_t first, std::int64_t& rows);
    std::optional<KernelError> store(Series& series, std::int64_t first);

  private:
    bool is_in_place() const;
    std::optional<KernelError> store_text(std::byte* values, std::int64_t& rows) const;
    std::optional<KernelError> store_converted(std::byte* values, std::int64_t& rows) const;

    OwnedColumn output_;
    Element element_;
};

}  // namespace rabbet::stream::exec
