#include "python/catalog.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "duck/tables.hpp"
#include "python/caller.hpp"
#include "python/query_host.hpp"

namespace rabbet::python {

namespace {

Overloads overloads_of(const nb::capsule& capsule) {
    const auto& tables =
        *static_cast<std::shared_ptr<TableCatalog>*>(capsule.data(TableCatalog::capsule_name));
    return {std::make_shared<duck::TableSet>(tables)};
}

Overloads overloads_of(const std::vector<const Caller*>& callers) {
    Overloads overloads;
    for (const Caller* caller : callers) overloads.push_back(caller->kernel());
    return overloads;
}

}  // namespace

void bind_catalog(nb::module_& module) {
    nb::enum_<duck::Standing>(module, "Standing")
        .value("not_ours", duck::Standing::not_ours)
        .value("same_signatures", duck::Standing::same_signatures)
        .value("other_signatures", duck::Standing::other_signatures)
        .value("aggregate", duck::Standing::aggregate);
    module.def("load_duckdb", [](const std::string& path, std::string_view version) {
        duck::select_layout(version);
        duck::load_library(path, version);
        duck::load_api();
    });
    module.def("load_duckdb_library", duck::load_library);
    module.def("duckdb_symbol",
               [](const char* name) { return reinterpret_cast<std::uintptr_t>(duck::find_symbol(name)); });
    module.def("connection_handle", [](nb::handle connection, std::string_view version) {
        return reinterpret_cast<std::uintptr_t>(
            duck::connection_of(connection.ptr(), metatype_of(connection), version));
    });
    module.attr("python_object_header") = duck::python_object_header;
    module.attr("connection_offset") = duck::connection_offset;
    module.def("standing",
               [](nb::handle connection, const std::string& key, const std::vector<const Caller*>& callers) {
                   return duck::standing(session_of(connection), key, overloads_of(callers));
               });
    module.def("register_overloads", [](nb::handle connection, const std::string& name,
                                        const std::string& key, const std::vector<const Caller*>& callers) {
        duck::register_overloads(session_of(connection), name, key, overloads_of(callers));
    });
    module.def("tables_standing",
               [](nb::handle connection, const std::string& key, const nb::capsule& tables) {
                   return duck::standing(session_of(connection), key, overloads_of(tables));
               });
    module.def("register_tables", [](nb::handle connection, const std::string& name, const std::string& key,
                                     const nb::capsule& tables) {
        duck::register_overloads(session_of(connection), name, key, overloads_of(tables));
    });
}

}  // namespace rabbet::python
