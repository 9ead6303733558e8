// Results: the streams of an engine, a storage or a directory, for pyarrow and for DuckDB.
#include "stream/engine/results.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <variant>

#include "python/stream/bindings.hpp"
#include "stream/engine/paths.hpp"
#include "stream/engine/storage.hpp"
#include "stream/rql/spelling.hpp"
#include "stream/storage/table.hpp"

namespace rabbet::stream::python {
namespace {

using namespace nb::literals;

// Holds nothing of Python's, so that DuckDB can drop it on any thread.
class Results final : public TableCatalog {
  public:
    using Owner = std::variant<std::shared_ptr<Engine>, std::shared_ptr<Storage>, std::string>;

    explicit Results(Owner owner) : owner_(std::move(owner)) {}

    TableShape shape(const std::string& name) override { return table(name, {.count = 0})->shape(); }
    std::unique_ptr<TableSnapshot> snapshot(const std::string& name) override { return table(name, {}); }

    // These two need the GIL released.
    Snapshot take(const std::string& stream, RecordRange range) const {
        if (const auto* engine = std::get_if<0>(&owner_)) return snapshot_of(**engine, stream, range);
        if (const auto* storage = std::get_if<1>(&owner_)) return (*storage)->snapshot(stream, range);
        return snapshot_of(std::get<2>(owner_), stream, range);
    }
    std::vector<std::string> streams() const {
        if (const auto* engine = std::get_if<0>(&owner_)) return (*engine)->streams();
        if (const auto* storage = std::get_if<1>(&owner_)) return streams_in((*storage)->directory());
        return streams_in(std::get<2>(owner_));
    }

  private:
    // DuckDB binds some statements with the GIL held.
    std::unique_ptr<RecordTable> table(const std::string& stream, RecordRange range) const {
        std::optional<WithoutGil> released;
        if (nb::is_alive() && PyGILState_Check() != 0) released.emplace();
        try {
            return std::make_unique<RecordTable>(take(stream, range));
        } catch (const KeyError&) {
            refuse_unknown(stream);
        } catch (const NoSuchStream&) {
            refuse_unknown(stream);
        }
    }

    [[noreturn]] void refuse_unknown(const std::string& stream) const {
        rql::Suggestion suggestion(stream);
        for (const std::string& name : streams()) suggestion.consider(name);
        throw NoSuchStream("there is no stream " + rql::quoted(stream) + suggestion.text());
    }

    Owner owner_;
};

template <class T>
nb::capsule capsule_of(T content, const char* name) {
    return {new T(std::move(content)), name, [](void* owned) noexcept { delete static_cast<T*>(owned); }};
}

// Pairs of capsules, as Arrow's PyCapsule interface has them.
nb::list batches(const Results& results, const std::string& stream, const FieldNames& fields,
                 Rationals rationals, std::optional<std::int64_t> first, std::optional<std::int64_t> count) {
    std::vector<std::pair<ArrowType, ArrowValues>> all;
    {
        const WithoutGil released;
        const RecordTable table(results.take(stream, {first, count}), rationals);
        const RecordTable::Columns columns = table.columns(fields);
        for (ArrowValues& batch : table.batches(columns))
            all.emplace_back(table.schema(columns), std::move(batch));
    }
    nb::list pairs;
    for (auto& [type, values] : all) {
        pairs.append(nb::make_tuple(capsule_of(std::move(type), "arrow_schema"),
                                    capsule_of(std::move(values), "arrow_array")));
    }
    return pairs;
}

nb::tuple summary(const Results& results, const std::string& stream) {
    const Snapshot snapshot = without_gil([&] { return results.take(stream, {.count = 0}); });
    nb::object interval = nb::none();
    if (const auto& timeline = snapshot.timeline)
        interval = nb::make_tuple(timeline->interval.numerator(), timeline->interval.denominator());
    const std::int64_t oldest = snapshot.extent.retained_from;
    return nb::make_tuple(oldest, oldest + snapshot.retained, interval);
}

template <class Owner>
std::shared_ptr<Results> results_of(Owner& owner) {
    return std::make_shared<Results>(owner.shared_from_this());
}

}  // namespace

void bind_results(nb::module_& module) {
    nb::enum_<Rationals>(module, "Rationals")
        .value("exact", Rationals::exact)
        .value("double", Rationals::float64);
    nb::class_<Results>(module, "Results")
        .def_static("of_engine", results_of<Engine>)
        .def_static("of_storage", results_of<Storage>)
        .def_static(
            "of_directory",
            [](const nb::bytes& path) { return std::make_shared<Results>(absolute(string_of(path))); })
        .def("streams",
             [](const Results& self) {
                 nb::list names;
                 for (const auto& name : without_gil([&] { return self.streams(); }))
                     names.append(path_of(name));
                 return names;
             })
        .def("summary", summary)
        .def("batches", batches, "stream"_a, "fields"_a.none(), "rationals"_a, "first"_a.none(),
             "count"_a.none())
        .def("tables", [](const Results& self) {
            return capsule_of<std::shared_ptr<TableCatalog>>(std::make_shared<Results>(self),
                                                             TableCatalog::capsule_name);
        });
}

}  // namespace rabbet::stream::python
