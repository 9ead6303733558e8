// Another host's tables as a table function, whose one argument is a table's name.
#pragma once

#include "duck/catalog.hpp"
#include "kernel/tables.hpp"

namespace rabbet::duck {

// Takes a kernel's place in the catalog, so that its name follows the rules of all table functions.
struct TableSet final : Kernel {
    explicit TableSet(std::shared_ptr<TableCatalog> tables) : tables(std::move(tables)) {
        parameters.emplace_back().kind = Kind::text;
        result.kind = Kind::record;
    }

    std::shared_ptr<TableCatalog> tables;
};

void add_table_set(const Session& session, const NewOverloads& overloads);

}  // namespace rabbet::duck
