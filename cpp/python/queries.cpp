#include "python/queries.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "duck/sql/appender.hpp"
#include "duck/sql/entries.hpp"
#include "duck/sql/index.hpp"
#include "duck/sql/statement.hpp"
#include "python/preceded.hpp"
#include "python/query_host.hpp"
#include "python/query_values.hpp"

namespace rabbet::python {

namespace {

template <class T>
class HandleOf : public Handle {
  public:
    explicit HandleOf(const Handle& handle) : Handle(handle) {}
    T* operator->() const { return static_cast<T*>(slot().get()); }
    T& operator*() const { return *operator->(); }
};

using Connection = HandleOf<sql::Connection>;
using Statement = HandleOf<sql::Statement>;
using Appender = HandleOf<sql::Appender>;

class Cursor : public HandleOf<sql::Cursor> {
  public:
    Cursor(const Handle& handle, const RowReader& reader, bool by_chunk)
        : HandleOf(handle), reader_(reader), by_chunk_(by_chunk) {}

    [[nodiscard]] std::shared_ptr<void> share() const override { return (*this)->fork(); }

    nb::object next() const {
        sql::Cursor& place = **this;
        if (place.position == place.end) place.move_to(place.stream().next());
        if (place.position == place.end) throw nb::stop_iteration();
        // Making objects may run any code, and so let another thread move the cursor.
        const sql::Rest rest{place.batch(), place.position};
        place.position = by_chunk_ ? place.end : place.position + 1;
        return by_chunk_ ? reader_.chunk(rest) : reader_.row(rest.batch->columns.data(), rest.position);
    }

  private:
    const RowReader& reader_;
    bool by_chunk_;
};

class Index : public HandleOf<sql::Index> {
  public:
    Index(const Handle& handle, const ArgumentWriter& key_writer, const RowReader& reader)
        : HandleOf(handle), key_writer_(key_writer), reader_(reader) {}

    [[nodiscard]] std::int64_t find(nb::handle key) const {
        PyObject* object = key.ptr();
        return (*this)->find(*Written(key_writer_, std::span(&object, 1)).arguments().columns[0]);
    }

    [[nodiscard]] nb::object get(nb::handle key, nb::handle otherwise) const {
        const std::int64_t row = find(key);
        return row < 0 ? nb::borrow(otherwise) : reader_.row((*this)->columns, row);
    }

    [[nodiscard]] nb::object at(nb::handle key) const {
        if (nb::object row = get(key, {})) return row;
        PyErr_SetObject(PyExc_KeyError, nb::make_tuple(key).ptr());
        throw nb::python_error();
    }

  private:
    const ArgumentWriter& key_writer_;
    const RowReader& reader_;
};

void bind_connections(nb::module_& module) {
    module.def("borrow_connection", [](nb::handle connection, nb::handle idle, bool is_borrowed) {
        auto channel =
            sql::Channel::of(shared_reference(connection), session_of(connection), session_of(idle));
        return Handle(std::make_shared<sql::Connection>(std::move(channel), is_borrowed));
    });
    nb::class_<Connection, Handle>(module, "ConnectionHandle")
        .def(nb::init<const Handle&>())
        .def("_owner",
             [](const Connection& self) {
                 return nb::handle(static_cast<PyObject*>(self->channel()->owner()));
             })
        .def("_cursor", [](const Connection& self) { return Handle(self->cursor()); })
        .def("_close", [](const Connection& self) { self->close(); })
        .def("_prepare", [](const Connection& self,
                            const std::string& sql) { return Handle(sql::Statement::prepare(*self, sql)); })
        .def("_execute",
             [](const Connection& self, const std::string& sql, const ArgumentWriter& writer,
                const nb::tuple& values) {
                 return sql::execute(*self, sql, Written(writer, values).arguments());
             })
        .def("_appender",
             [](const Connection& self, const ArgumentWriter& writer, const nb::tuple& names) {
                 return Handle(sql::Appender::open(*self, Written(writer, names).arguments()));
             })
        .def("_index", [](const Connection& self, const std::string& sql, const RowReader& reader,
                          const ArgumentWriter& writer, const nb::tuple& values) {
            const Written written(writer, values);
            return Handle(std::make_shared<sql::Index>(*self, sql, written.arguments(), reader.signature()));
        });
}

template <auto method>
nb::object single_row(const Statement& self, const RowReader& reader, const ArgumentWriter& writer,
                      const nb::tuple& values) {
    const auto batch = ((*self).*method)(Written(writer, values).arguments(), reader.signature());
    return batch ? reader.row(batch->columns.data(), 0) : nb::none();
}

void bind_statements(nb::module_& module) {
    nb::class_<Statement, Handle>(module, "StatementHandle")
        .def(nb::init<const Handle&>())
        .def("_close", [](const Statement& self) { self->close(); })
        .def("_execute",
             [](const Statement& self, const ArgumentWriter& writer, const nb::tuple& values) {
                 return self->execute(Written(writer, values).arguments());
             })
        .def("_one", single_row<&sql::Statement::one>)
        .def("_first", single_row<&sql::Statement::first>)
        .def("_stream", [](const Statement& self, const RowReader& reader, const ArgumentWriter& writer,
                           const nb::tuple& values) {
            return Handle(self->stream(Written(writer, values).arguments(), reader.signature()));
        });
    nb::class_<Cursor, Handle>(module, "CursorHandle")
        .def(nb::init<const Handle&, const RowReader&, bool>(), nb::keep_alive<1, 3>())
        .def("_close", [](const Cursor& self) { self->close(); })
        .def("__next__", &Cursor::next);
}

void bind_appenders(nb::module_& module) {
    nb::class_<Appender, Handle>(module, "AppenderHandle")
        .def(nb::init<const Handle&>())
        .def("_row", [](const Appender& self, const ArgumentWriter& writer,
                        const nb::tuple& values) { self->add_row(Written(writer, values).arguments()); })
        .def("_columns",
             [](const Appender& self, const ArgumentWriter& writer, const nb::tuple& values) {
                 self->add_columns(Written(writer, values).arguments());
             })
        .def("_flush", [](const Appender& self) { self->flush(); })
        .def("_close", [](const Appender& self) { self->close(); });
    module.def("close_appenders", sql::Appender::close_all);
    module.def(
        "has_waiting_rows",
        [](nb::handle owner) { return sql::Appender::with_waiting_rows(owner.ptr()) != nullptr; },
        nb::arg().none());
    module.def("flush_before", [](nb::handle owner, const std::string& sql) {
        if (const auto connection = sql::Appender::with_waiting_rows(owner.ptr()))
            sql::flush_before(*connection, sql);
    });
    module.def("preceded", preceded);
}

// Returns whether it has succeeded, and else sets a Python exception.
bool unbox(PyObject* object, std::shared_ptr<void>* handle) noexcept try {
    *handle = nb::cast<const Handle&>(nb::handle(object)).share();
    return true;
} catch (const std::exception& error) {
    PyErr_SetString(PyExc_TypeError, error.what());
    return false;
}

}  // namespace

void bind_queries(nb::module_& module) {
    using Objects = const std::vector<nb::object>&;
    host_queries();
    nb::class_<ArgumentWriter>(module, "ArgumentWriter")
        .def(nb::init<const std::string&, Objects, const std::vector<std::string>&, std::vector<bool>>());
    nb::class_<RowReader>(module, "RowReader")
        .def(nb::init<const std::string&, Objects, nb::object>(), nb::arg(), nb::arg(), nb::arg().none());
    nb::class_<Handle>(module, "Handle")
        .def_static("at",
                    [](std::uintptr_t address) {
                        return Handle(*reinterpret_cast<const std::shared_ptr<void>*>(address));
                    })
        .def("_slot", [](const Handle& self) { return reinterpret_cast<std::uintptr_t>(&self.slot()); });
    bind_connections(module);
    bind_statements(module);
    bind_appenders(module);
    nb::class_<Index, Handle>(module, "IndexHandle")
        .def(nb::init<const Handle&, const ArgumentWriter&, const RowReader&>(), nb::keep_alive<1, 3>(),
             nb::keep_alive<1, 4>())
        .def("__len__", [](const Index& self) { return self->rows; })
        .def(
            "__contains__", [](const Index& self, nb::handle key) { return self.find(key) >= 0; },
            nb::arg().none())
        .def("__getitem__", &Index::at, nb::arg().none())
        .def("_get", &Index::get, nb::arg().none(), nb::arg().none());
}

std::vector<Symbol> query_symbols() {
    std::vector<Symbol> symbols = sql::entry_symbols();
    symbols.emplace_back("rabbet_sql_unbox", unbox);
    return symbols;
}

}  // namespace rabbet::python
