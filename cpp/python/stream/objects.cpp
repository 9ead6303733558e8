// Scalars, lists and tuples as a Grid.
#include <cmath>

#include "python/stream/grid.hpp"
#include "stream/source/diagnosis.hpp"

namespace rabbet::stream::python {
namespace {

nb::object ask_inputs(const char* function, nb::handle value) {
    return nb::module_::import_("rabbet.stream.inputs").attr(function)(value);
}

// Lists of these two are too common to ask Python about each item.
bool is_numpy_integer(nb::handle value) {
    const std::string_view type = Py_TYPE(value.ptr())->tp_name;
    return type.starts_with("numpy.int") || type.starts_with("numpy.uint");
}

bool is_numpy_float32(nb::handle value) {
    return std::string_view(Py_TYPE(value.ptr())->tp_name) == "numpy.float32";
}

// A value that is_scalar(), or else a refusal.
nb::object plain_scalar(nb::handle value) {
    if (is_numpy_integer(value)) return nb::int_(value);
    return is_numpy_float32(value) ? nb::float_(value) : ask_inputs("scalar", value);
}

std::string problem_of(nb::handle refusal) { return nb::str(refusal.attr("problem")).c_str(); }

bool is_scalar(nb::handle value) {
    PyObject* object = value.ptr();
    return PyFloat_Check(object) || PyLong_Check(object) || value.is_none() || PyUnicode_Check(object) ||
           PyBytes_Check(object);
}

// The items of a row, which Python code cannot change while they are read. Nothing for a single value.
std::optional<nb::tuple> items_of(nb::handle value) {
    if (is_scalar(value)) return {};
    if (PyList_CheckExact(value.ptr()) || PyTuple_CheckExact(value.ptr())) return nb::tuple(value);
    if (is_numpy_integer(value) || is_numpy_float32(value)) return {};
    const nb::object items = ask_inputs("items", value);
    return items.is_none() ? std::nullopt : std::optional(nb::tuple(items));
}

void put_integer(nb::handle value, const Filler& filler, std::size_t element, std::size_t row) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (overflow == 0) return filler.put_whole(element, row, number);
    const double real = PyLong_AsDouble(value.ptr());
    if (PyErr_Occurred() == nullptr) return filler.put_real(element, row, real);
    PyErr_Clear();
    filler.refuse(element, row, "the integer is too large for any field");
}

void put_string(nb::handle value, const Filler& filler, std::size_t element, std::size_t row) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
    if (text != nullptr) return filler.put_text(element, row, {text, static_cast<std::size_t>(size)});
    PyErr_Clear();
    filler.refuse(element, row, "the text cannot be encoded as UTF-8");
}

void put(nb::handle value, const Filler& filler, std::size_t element, std::size_t row) {
    PyObject* object = value.ptr();
    if (PyFloat_Check(object)) return filler.put_real(element, row, PyFloat_AS_DOUBLE(object));
    if (PyLong_Check(object)) return put_integer(value, filler, element, row);
    if (value.is_none()) return filler.put_null(element, row);
    if (PyUnicode_Check(object)) return put_string(value, filler, element, row);
    if (PyBytes_Check(object)) return filler.put_text(element, row, string_of(nb::borrow<nb::bytes>(value)));

    const nb::object plain = plain_scalar(value);
    if (!is_scalar(plain)) return filler.refuse(element, row, problem_of(plain));
    if (PyFloat_Check(plain.ptr())) {
        // A Decimal or a Fraction must not become whole, or infinite, by being rounded.
        const double real = PyFloat_AS_DOUBLE(plain.ptr());
        const bool needs_exact =
            std::isinf(real) || (filler.type(element) < FieldType::rational && std::trunc(real) == real);
        if (needs_exact && !plain.equal(value))
            return filler.refuse(element, row, diagnose_number(nb::str(value).c_str(), filler.type(element)));
    }
    put(plain, filler, element, row);
}

class ObjectGrid final : public Grid {
  public:
    ObjectGrid(nb::handle data, Target target) : target_(target) {
        const std::optional<nb::tuple> items = items_of(data);
        if (!items && !is_scalar(data)) {
            const nb::object plain = plain_scalar(data);
            if (!is_scalar(plain)) throw Misfit(columns_named(target) + ": " + problem_of(plain));
        }
        rows_ = items && !is_one_row(*items) ? *items : nb::make_tuple(data);
    }

    std::size_t rows() const override { return rows_.size(); }

    void fill(const Filler& filler) override {
        std::size_t row = 0;
        for (const nb::handle value : rows_) put_row(value, filler, row++, target_);
    }

  private:
    // Rather than a list of rows, in which only None stands alone.
    bool is_one_row(const nb::tuple& items) const {
        if (target_.width == 1) return false;
        bool is_all_none = true;
        for (const nb::handle item : items) {
            if (item.is_none()) continue;
            if (!items_of(item)) return true;
            is_all_none = false;
            if (items.size() > target_.width) break;
        }
        return is_all_none && items.size() == target_.width;
    }

    // A row has a value for each element, or one for each field.
    static void put_row(nb::handle value, const Filler& filler, std::size_t row, Target target,
                        bool is_field = false) {
        const std::optional<nb::tuple> items = items_of(value);
        const std::size_t count = items ? items->size() : 1;
        const std::span places = std::span(target.descriptor.places()).subspan(target.element, target.width);
        std::size_t element = target.element;
        if (value.is_none()) {
            for (std::size_t index = 0; index < target.width; ++index) filler.put_null(element + index, row);
        } else if (!items && target.width == 1) {
            put(value, filler, element, row);
        } else if (items && count == target.width) {
            for (const nb::handle item : *items) put(item, filler, element++, row);
        } else if (items && !is_field && count == places.back().entry - places.front().entry + 1) {
            for (const nb::handle item : *items) {
                const Entry& field = target.descriptor.entries()[target.descriptor.places()[element].entry];
                const std::size_t width = field.type == FieldType::string ? 1 : field.array_count;
                put_row(item, filler, row, {target.descriptor, element, width}, /*is_field=*/true);
                element += width;
            }
        } else {
            throw Misfit(columns_named(target) + ": a row must have " + std::to_string(target.width) +
                             (target.width == 1 ? " value" : " values") + ", not " + std::to_string(count),
                         row);
        }
    }

    Target target_;
    nb::tuple rows_;
};

}  // namespace

std::unique_ptr<Grid> object_grid(nb::handle data, Target target) {
    return std::make_unique<ObjectGrid>(data, target);
}

}  // namespace rabbet::stream::python
