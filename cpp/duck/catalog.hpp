// Which of rabbet's definitions a name in a database stands for.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "duck/layout.hpp"
#include "kernel/kernel.hpp"

namespace rabbet::duck {

// The current definition of one name in one database.
class Slot {
  public:
    Overloads get() const;
    Overloads exchange(Overloads overloads);

  private:
    mutable std::mutex mutex_;
    Overloads overloads_;
};

// One overload in DuckDB's catalog, which owns it. It outlives its replacement in open transactions and
// prepared statements, where it runs the new kernel or fails.
class Overload {
  public:
    Overload(std::shared_ptr<Slot> slot, std::string name, const Kernel& kernel);

    // The current kernel that can stand in for the one that DuckDB planned with. Throws if there is none.
    template <class K>
    [[nodiscard]] std::shared_ptr<const K> current() const {
        return std::static_pointer_cast<const K>(find());
    }
    [[nodiscard]] const std::string& name() const { return name_; }
    [[nodiscard]] std::size_t state_size() const { return state_size_; }

    // The text that a query fails with.
    [[nodiscard]] std::runtime_error failure(const Error& error) const;

  private:
    [[nodiscard]] std::shared_ptr<const Kernel> find() const;

    std::shared_ptr<Slot> slot_;
    std::string name_;
    std::string contract_;
    std::size_t state_size_;
};

// How a name's entry in the catalog relates to some overloads. Only another aggregate can replace an
// aggregate.
enum class Standing : std::uint8_t { not_ours, same_signatures, other_signatures, aggregate };

// `key` is the name as DuckDB compares it. Callers of these two functions take turns.
Standing standing(const Session& session, const std::string& key, const Overloads& overloads);

// Scalar overloads join the name's entry. An aggregate or a table function replaces it, which needs an open
// transaction. Throws std::runtime_error and changes nothing if DuckDB refuses.
void register_overloads(const Session& session, const std::string& name, const std::string& key,
                        const Overloads& overloads);

// For each kind of kernel, one function adds all of a name's overloads, or throws.
using NewOverloads = std::vector<std::pair<const Kernel*, Overload>>;
void add_scalar(const Session& session, const NewOverloads& overloads);
void add_aggregate(const Session& session, const NewOverloads& overloads);
void add_table_function(const Session& session, const NewOverloads& overloads);

// The Deleter of an object that DuckDB takes over.
template <class T>
void destroy(void* object) {
    delete static_cast<T*>(object);
}

}  // namespace rabbet::duck
