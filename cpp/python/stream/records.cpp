// FieldType, Field, Descriptor and Record.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include "python/stream/bindings.hpp"
#include "stream/storage/record.hpp"

namespace rabbet::stream::python {
namespace {

using namespace nb::literals;

// Never released: records may be read while the interpreter shuts down.
nb::handle fraction_class;

nb::object object_of(const Cell& value) {
    if (const auto* whole = std::get_if<std::int64_t>(&value)) return nb::int_(*whole);
    if (const auto* real = std::get_if<double>(&value)) return nb::float_(*real);
    if (const auto* text = std::get_if<std::string_view>(&value)) return text_of(*text);
    if (const auto* ratio = std::get_if<Rational>(&value))
        return fraction_class(ratio->numerator, ratio->denominator);
    return nb::none();
}

nb::object item(const Record& record, std::size_t index) { return object_of(record[index]); }
std::size_t length(const Record& record) { return record.size(); }

nb::object item(const Descriptor& descriptor, std::size_t index) {
    return nb::cast(descriptor.entries()[index], nb::rv_policy::copy);
}
std::size_t length(const Descriptor& descriptor) { return descriptor.entries().size(); }

template <class Sequence>
nb::list items(const Sequence& sequence) {
    nb::list all;
    for (std::size_t index = 0; index < length(sequence); ++index) all.append(item(sequence, index));
    return all;
}

template <class Sequence>
nb::object subscript(const Sequence& sequence, nb::handle key) {
    if (PySlice_Check(key.ptr())) return nb::object(items(sequence))[key];
    const auto size = static_cast<Py_ssize_t>(length(sequence));
    const Py_ssize_t index = PyNumber_AsSsize_t(key.ptr(), nullptr);
    if (index == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
    if (index < -size || index >= size) throw nb::index_error("index out of range");
    return item(sequence, index < 0 ? index + size : index);
}

template <class Sequence>
nb::class_<Sequence> sequence_class(nb::module_& module, const char* name, const char* doc) {
    return nb::class_<Sequence>(module, name, doc)
        .def("__len__", [](const Sequence& self) { return length(self); })
        .def("__getitem__", subscript<Sequence>)
        .def("__iter__", [](const Sequence& self) { return nb::iter(items(self)); });
}

nb::tuple storage_policy(const Descriptor& descriptor) {
    const Entry* type = descriptor.setting(FieldType::type);
    const Entry* memory = descriptor.setting(FieldType::retmemory);
    return nb::make_tuple(type ? type->name : "", memory ? memory->length : 0);
}

nb::str describe(const Descriptor& descriptor) {
    std::string text = "{ ";
    for (const Entry& entry : descriptor.entries()) text += entry_text(entry) + ' ';
    return text_of(text + '}');
}

nb::object html_of(const char* function, nb::handle self) {
    return nb::module_::import_("rabbet.stream.display").attr(function)(self);
}

void bind_field(nb::module_& module) {
    nb::enum_<FieldType> types(module, "FieldType", "The type of a descriptor's entry.");
    for (std::size_t index = 0; index < field_types.size(); ++index) {
        types.value(std::string(field_types[index].name).c_str(), static_cast<FieldType>(index));
    }
    nb::class_<Entry>(module, "Field", "An entry of a descriptor: a data field, or a piece of configuration.")
        .def_prop_ro("name", [](const Entry& self) { return text_of(self.name); })
        .def_ro("type", &Entry::type)
        .def_ro("length", &Entry::length, "The bytes of one number or character.")
        .def_ro("array_count", &Entry::array_count, "The N of T[N] and of STRING[N].")
        .def("__repr__", [](const Entry& self) { return text_of("<Field " + entry_text(self) + '>'); });
}

void bind_descriptor(nb::module_& module) {
    sequence_class<Descriptor>(module, "Descriptor",
                               "The fields of a stream, then its configuration entries.")
        .def_prop_ro("size_bytes", &Descriptor::size_bytes, "The size of a stored record.")
        .def_prop_ro(
            "flat_element_count", [](const Descriptor& self) { return self.places().size(); },
            "The length of a Record: a string counts once, and an array once for each number.")
        .def(
            "has_field",
            [](const Descriptor& self, const std::string& name) { return self.find(name).has_value(); },
            "name"_a, "Whether an entry has this name.")
        .def("field_index", &Descriptor::index_of, "name"_a, "The entry's position in this sequence.")
        .def(
            "byte_offset",
            [](const Descriptor& self, const std::string& name) {
                return self.byte_offset(self.index_of(name));
            },
            "name"_a, "Where the field starts in a stored record.")
        .def(
            "field_type_name",
            [](const Descriptor& self, const std::string& name) {
                return text_of(traits(self.entries()[self.index_of(name)].type).name);
            },
            "name"_a, "The field's type as RQL spells it.")
        .def("storage_policy", storage_policy,
             "The name in the TYPE entry or '', and the RETMEMORY size or 0.")
        .def("_repr_html_", [](nb::handle self) { return html_of("descriptor_html", self); })
        .def("__repr__", describe);
    module.def("load_descriptor", [](const nb::bytes& path) {
        const std::string name = string_of(path);
        return without_gil([&] { return load_descriptor(name); });
    });
}

}  // namespace

void bind_records(nb::module_& module) {
    fraction_class = nb::object(nb::module_::import_("fractions").attr("Fraction")).release();
    bind_field(module);
    bind_descriptor(module);
    sequence_class<Record>(module, "Record",
                           "A copy of one record: a sequence of int, float, Fraction, str or None.")
        .def_prop_ro("index", &Record::index, "The record's position in its stream.")
        .def_prop_ro("descriptor", &Record::descriptor, "The stream's fields.")
        .def("_repr_html_", [](nb::handle self) { return html_of("record_html", self); })
        .def("__repr__",
             [](const Record& self) { return nb::str("<Record {}: {}>").format(self.index(), items(self)); });
}

}  // namespace rabbet::stream::python
