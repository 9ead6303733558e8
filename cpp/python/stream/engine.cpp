// Engine and Storage. The classes of the same names in rabbet.stream wrap them.
#include "stream/engine/engine.hpp"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "python/stream/input.hpp"
#include "stream/engine/storage.hpp"

namespace rabbet::stream::python {
namespace {

using namespace nb::literals;
using Released = nb::call_guard<WithoutGil>;
using Array = nb::ndarray<nb::numpy>;

void init_locks(ServiceLocks* self, const nb::bytes& directory,
                const std::optional<std::vector<nb::bytes>>& lenient) {
    new (self) ServiceLocks{string_of(directory), {}};
    if (!lenient) return;
    auto& paths = self->lenient.emplace();
    for (const nb::bytes& path : *lenient) paths.push_back(string_of(path));
}

// The array owns the memory.
Array array_of(Dense dense, DenseType type) {
    // Indexed by DenseType.
    const std::array types{nb::dtype<float>(), nb::dtype<double>(), nb::dtype<std::int32_t>(),
                           nb::dtype<std::int64_t>()};
    std::byte* data = dense.memory.data();
    const nb::capsule owner(new os::Pages(std::move(dense.memory)),
                            [](void* pages) noexcept { delete static_cast<os::Pages*>(pages); });
    return {data,
            dense.shape.size(),
            dense.shape.data(),
            owner,
            nullptr,
            types.at(static_cast<std::size_t>(type))};
}

void compile(Engine& engine, const nb::bytes& text, bool until_eof, BadTokens bad_tokens,
             const Functions& registered, nb::callable notify) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): only the GIL guards the original
    const Functions functions = registered;
    const std::string_view view(text.c_str(), text.size());
    WithoutGil released;
    CompileOptions options{
        .until_eof = until_eof, .bad_tokens = bad_tokens, .read_table = {}, .functions = &functions};
    options.read_table = [&](const std::string& path, const Descriptor& descriptor) {
        TableScan scan;
        released.with_gil([&] { scan = read_table(path, descriptor); });
        return scan;
    };
    engine.compile(view, options, [&](Notice notice, const std::string& message) {
        released.with_gil([&] { notify(notice, text_of(message)); });
    });
}

std::int64_t run(Engine& engine, std::int64_t slots) {
    WithoutGil released;
    return engine.run(slots, [&] { released.with_gil(check_signals); });
}

Array dense(Engine& engine, const std::string& stream, const FieldNames& fields, DenseType type,
            std::optional<std::int64_t> first, std::optional<std::int64_t> count) {
    return array_of(without_gil([&] { return engine.dense(stream, fields, type, first, count); }), type);
}

Array windows(Engine& engine, const std::string& stream, const FieldNames& fields, DenseType type,
              std::int64_t size, std::int64_t stride) {
    return array_of(without_gil([&] { return engine.windows(stream, fields, type, size, stride); }), type);
}

void bind_options(nb::module_& module) {
    nb::class_<ServiceLocks>(module, "ServiceLocks")
        .def("__init__", init_locks, "directory"_a, "lenient"_a.none());
    nb::enum_<BadTokens>(module, "BadTokens").value("error", BadTokens::error).value("null", BadTokens::null);
    nb::enum_<Notice>(module, "Notice")
        .value("deprecation", Notice::deprecation)
        .value("remark", Notice::remark);
    nb::enum_<DenseType>(module, "DenseType")
        .value("float32", DenseType::float32)
        .value("float64", DenseType::float64)
        .value("int32", DenseType::int32)
        .value("int64", DenseType::int64);
}

void bind_status(nb::module_& module) {
    nb::class_<Status>(module, "Status")
        .def_ro("has_plan", &Status::has_plan)
        .def_ro("failed", &Status::failed)
        .def_ro("end_of_input", &Status::end_of_input)
        .def_ro("slots_done", &Status::slots_done)
        .def_prop_ro("time", [](const Status& self) {
            return nb::make_tuple(self.time.numerator(), self.time.denominator());
        });
    nb::class_<StreamStatus>(module, "StreamStatus")
        .def_ro("descriptor", &StreamStatus::descriptor)
        .def_ro("declared", &StreamStatus::declared)
        .def_ro("record_count", &StreamStatus::record_count)
        .def_ro("retained_from", &StreamStatus::retained_from)
        .def_ro("plan", &StreamStatus::plan);
}

std::shared_ptr<Storage> new_storage(const nb::bytes& stream, const nb::bytes& data_file,
                                     const nb::bytes& directory, const std::string& kind,
                                     const ServiceLocks& locks) {
    const std::array paths{string_of(stream), string_of(data_file), string_of(directory)};
    const WithoutGil released;
    return std::make_shared<Storage>(paths[0], paths[1], paths[2], kind, locks);
}

void bind_storage(nb::module_& module) {
    nb::class_<Storage>(module, "Storage")
        .def(nb::new_(&new_storage))
        .def("descriptor", &Storage::descriptor, Released())
        .def("is_declared", &Storage::is_declared, Released())
        .def("is_marked", &Storage::is_marked, Released())
        .def("record_count", &Storage::record_count, Released())
        .def("retained_from", &Storage::retained_from, Released())
        .def("records", &Storage::records, Released())
        .def("closed", &Storage::closed, Released())
        .def("close", &Storage::close, Released());
}

}  // namespace

void bind_engine(nb::module_& module) {
    bind_options(module);
    bind_status(module);
    bind_storage(module);
    nb::class_<Engine> engine(module, "Engine");
    bind_input(module, engine);
    engine
        .def(nb::new_([](const nb::bytes& directory, const ServiceLocks& locks) {
            return std::make_shared<Engine>(string_of(directory), locks);
        }))
        .def("compile", compile)
        .def("close", &Engine::close, Released())
        .def("step", &Engine::step, Released())
        .def("run", run)
        .def("status", nb::overload_cast<>(&Engine::status, nb::const_), Released())
        .def("stream_status", nb::overload_cast<const std::string&>(&Engine::status, nb::const_), Released())
        .def("storage_dir",
             [](const Engine& self) { return path_of(without_gil([&] { return self.storage_dir(); })); })
        .def("streams", &Engine::streams, Released())
        .def("records", &Engine::records, "stream"_a, "first"_a, "count"_a, "plan"_a = nb::none(), Released())
        .def("dense", dense, "stream"_a, "fields"_a.none(), "dtype"_a, "first"_a.none(), "count"_a.none())
        .def("windows", windows, "stream"_a, "fields"_a.none(), "dtype"_a, "size"_a, "stride"_a);
}

}  // namespace rabbet::stream::python
