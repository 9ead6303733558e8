#include "python/tables.hpp"

#include <nanobind/stl/string.h>

#include "duck/tables.hpp"
#include "python/query_host.hpp"

namespace rabbet::python {

namespace {

Overloads overloads_of(const nb::capsule& capsule) {
    const auto& tables =
        *static_cast<std::shared_ptr<TableCatalog>*>(capsule.data(TableCatalog::capsule_name));
    return {std::make_shared<duck::TableSet>(tables)};
}

}  // namespace

void bind_tables(nb::module_& module) {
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
