#include "python/cpp_values.hpp"

#include <numpy/arrayscalars.h>

#include <complex>
#include <cstring>
#include <utility>

#include "clang/runtime.hpp"

namespace rabbet::python {

namespace {

using thunk::Kind;
using thunk::MemInfo;
using thunk::Run;
using thunk::Word;

thunk::Allocator numba_allocator{};

template <class T>
T load(const Word* words) {
    T value;
    std::memcpy(static_cast<void*>(&value), words, sizeof value);
    return value;
}

template <class T>
bool store(Word* words, const T& value) {
    std::memcpy(words, &value, sizeof value);
    return true;
}

// Numba would skip the destructor once the interpreter is exiting, and a file would stay unwritten.
void destroy_object(MemInfo* object) {
    if (auto* destructor = std::exchange(object->destructor, nullptr)) {
        destructor(object->data, object->size, object->destructor_argument);
    }
    numba_allocator.destroy(object);
}

struct Released {
    MemInfo* object;
    ~Released() { release_object(object); }
};

// An enumeration of C++ is an int too, but has a shape of its own.
bool is_integer(PyObject* value) {
    return PyLong_CheckExact(value) ||
           (PyLong_Check(value) && !PyBool_Check(value) && !nb::hasattr(nb::handle(value).type(), "_cpp_"));
}

bool pack_integer(int type, PyObject* value, Word* words) {
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (type != NPY_UINT64) return type == NPY_INT64 && overflow == 0 && store(words, number);
    if (overflow <= 0) return false;
    words[0] = PyLong_AsUnsignedLongLong(value);
    if (PyErr_Occurred() == nullptr) return true;
    PyErr_Clear();
    return false;
}

bool pack_number(int type, PyObject* value, Word* words) {
    if (PyFloat_CheckExact(value)) return type == NPY_FLOAT64 && store(words, PyFloat_AS_DOUBLE(value));
    if (is_integer(value)) return pack_integer(type, value, words);
    if (PyBool_Check(value)) return type == NPY_BOOL && store(words, value == Py_True);
    if (PyFloat_Check(value)) return type == NPY_FLOAT64 && store(words, PyFloat_AS_DOUBLE(value));
    if (PyComplex_Check(value)) return type == NPY_COMPLEX128 && store(words, PyComplex_AsCComplex(value));
    if (!PyArray_IsScalar(value, Generic)) return false;
    const nb::object descriptor = checked(reinterpret_cast<PyObject*>(PyArray_DescrFromScalar(value)));
    if (!PyArray_EquivTypenums(reinterpret_cast<PyArray_Descr*>(descriptor.ptr())->type_num, type))
        return false;
    PyArray_ScalarAsCtype(value, words);
    return true;
}

nb::object unpack_number(int type, const Word* words) {
    switch (type) {
        case NPY_FLOAT64:
            return checked(PyFloat_FromDouble(load<double>(words)));
        case NPY_FLOAT32:
            return checked(PyFloat_FromDouble(load<float>(words)));
        case NPY_INT64:
            return checked(PyLong_FromLongLong(load<std::int64_t>(words)));
        case NPY_INT32:
            return checked(PyLong_FromLong(load<std::int32_t>(words)));
        case NPY_BOOL:
            return nb::bool_(load<bool>(words));
        default:
            break;
    }
    const nb::object descriptor = checked(reinterpret_cast<PyObject*>(PyArray_DescrFromType(type)));
    const nb::object scalar = checked(PyArray_Scalar(
        const_cast<Word*>(words), reinterpret_cast<PyArray_Descr*>(descriptor.ptr()), nullptr));
    return checked(PyTypeNum_ISCOMPLEX(type) ? PyComplex_FromCComplex(PyComplex_AsCComplex(scalar.ptr()))
                                             : PyNumber_Index(scalar.ptr()));
}

nb::object unpack_array(const Shape& shape, const Run& run) {
    nb::object owner = checked(new_instance(instance_type().ptr(), run.owner, run.data, true));
    const auto count = static_cast<npy_intp>(run.count);
    nb::object array =
        checked(PyArray_New(&PyArray_Type, 1, &count, shape.parts[0].number_type, nullptr, run.data, 0,
                            shape.is_const ? NPY_ARRAY_CARRAY_RO : NPY_ARRAY_CARRAY, nullptr));
    if (run.data != nullptr) PyArray_SetBaseObject(as_array(array), owner.release().ptr());
    return array;
}

void destroy_instance(PyObject* self) {
    release_object(reinterpret_cast<Instance*>(self)->reference.owner);
    PyTypeObject* type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

}  // namespace

Shape::Shape(nb::handle described, int& marks, bool is_in_list)
    : kind(static_cast<Kind>(nb::cast<int>(described[0]))),
      number_type(nb::cast<int>(described[1])),
      is_const(nb::cast<bool>(described[2])),
      python_class(described[3]),
      words(nb::cast<std::size_t>(described[4])) {
    if (is_in_list && kind != Kind::nothing) mark = std::uint64_t{1} << (marks++ % 64);
    const bool has_items = kind == Kind::list || kind == Kind::tuple || kind == Kind::optional;
    int unused = 0;
    for (const nb::handle part : described[5]) {
        parts.emplace_back(part, has_items ? marks : unused, has_items && (is_in_list || kind == Kind::list));
    }
}

Packer::~Packer() {
    for (MemInfo* owner : owners_) release_object(owner);
}

bool Packer::pack(const Shape& shape, PyObject* value, Word* words) {
    if (shape.kind == Kind::optional) {
        std::fill_n(words, shape.words, 0);
        if (value != Py_None) return store(words, Word{1}) && pack(shape.parts[0], value, words + 1);
    } else if (!pack_exactly(shape, value, words)) {
        if (shape.mark == 0 || shape.number_type != NPY_FLOAT64 || !is_integer(value)) return false;
        const double number = PyLong_AsDouble(value);
        if (PyErr_Occurred() != nullptr) throw nb::python_error();
        return store(words, number);
    }
    marks |= shape.mark;
    return true;
}

bool Packer::pack_exactly(const Shape& shape, PyObject* value, Word* words) {
    const bool has_class = reinterpret_cast<PyObject*>(Py_TYPE(value)) == shape.python_class.ptr();
    switch (shape.kind) {
        case Kind::number:
            return pack_number(shape.number_type, value, words);
        case Kind::object:
            return pack_plain(shape, value, words);
        case Kind::enumeration:
            return has_class && store(words, PyLong_AsUnsignedLongLongMask(value));
        case Kind::text:
            return PyUnicode_Check(value) &&
                   store(words, thunk::Unicode{PyUnicode_DATA(value), PyUnicode_GET_LENGTH(value),
                                               static_cast<std::int32_t>(PyUnicode_KIND(value)),
                                               PyUnicode_IS_ASCII(value), -1, lend(value), nullptr});
        case Kind::bytes:
            return PyBytes_Check(value) &&
                   store(words, Run{lend(value), PyBytes_AS_STRING(value),
                                    static_cast<std::size_t>(PyBytes_GET_SIZE(value))});
        case Kind::array:
            return PyArray_Check(value) && pack_array(shape, value, words);
        case Kind::list:
            return PyList_Check(value) && pack_list(shape, value, words);
        case Kind::callback:
            return value == shape.python_class.ptr();
        case Kind::tuple:
            break;
        default:
            return value == Py_None;
    }
    if (!PyTuple_Check(value) || PyTuple_GET_SIZE(value) != std::ssize(shape.parts)) return false;
    for (PyObject** item = PySequence_Fast_ITEMS(value); const Shape& part : shape.parts) {
        if (!pack(part, *item++, std::exchange(words, words + part.words))) return false;
    }
    return true;
}

// What C++ could not read in place is copied, and is constant, so that no write to the copy gets lost.
bool Packer::pack_array(const Shape& shape, PyObject* value, Word* words) {
    PyArrayObject* array = as_array(value);
    const int type = shape.parts[0].number_type;
    if (PyArray_ISCARRAY(array) == shape.is_const || !PyArray_EquivTypenums(PyArray_TYPE(array), type) ||
        (!PyArray_CheckExact(value) && nb::hasattr(value, "mask"))) {
        return false;
    }
    if (!PyArray_ISCARRAY_RO(array)) {
        array = as_array(copies_.emplace_back(checked(PyArray_FROM_OTF(value, type, NPY_ARRAY_CARRAY_RO))));
    }
    return store(words, Run{lend(reinterpret_cast<PyObject*>(array)), PyArray_DATA(array),
                            static_cast<std::size_t>(PyArray_SIZE(array))});
}

// A callback may change the list, so its items are held.
bool Packer::pack_list(const Shape& shape, PyObject* value, Word* words) {
    const Shape& item = shape.parts[0];
    if (item.kind != Kind::number) value = copies_.emplace_back(checked(PyList_AsTuple(value))).ptr();
    const auto count = static_cast<std::size_t>(PySequence_Fast_GET_SIZE(value));
    if (item.kind == Kind::nothing && count != 0) return false;
    Word* data = lists_.emplace_back(count * item.words).data();
    for (std::size_t i = 0; i < count; ++i) {
        if (!pack(item, PySequence_Fast_ITEMS(value)[i], data + i * item.words)) return false;
    }
    return store(words, Run{nullptr, data, count});
}

MemInfo* Packer::lend(PyObject* value) {
    if (!is_lending_) return nullptr;
    MemInfo*& owner = owners_.emplace_back();
    owner = allocate_object(0);
    if (owner == nullptr) throw std::bad_alloc();
    owner->destructor_argument = Py_NewRef(value);
    owner->destructor = [](void* /*data*/, std::size_t /*size*/, void* object) {
        if (!nb::is_alive()) return;
        const nb::gil_scoped_acquire locked;
        Py_DECREF(static_cast<PyObject*>(object));
    };
    return owner;
}

nb::object unpack_text(const thunk::Unicode& text) {
    const Released released{text.owner};
    return checked(PyUnicode_FromKindAndData(text.width, text.data, text.length));
}

nb::object unpack(const Shape& shape, const Word* words) {
    switch (shape.kind) {
        case Kind::number:
            return unpack_number(shape.number_type, words);
        case Kind::enumeration: {
            const nb::object arguments = nb::make_tuple(unpack(shape.parts[0], words));
            auto* type = reinterpret_cast<PyTypeObject*>(shape.python_class.ptr());
            return checked(PyLong_Type.tp_new(type, arguments.ptr(), nullptr));
        }
        case Kind::text:
            return unpack_text(load<thunk::Unicode>(words));
        case Kind::array:
            return unpack_array(shape, load<Run>(words));
        case Kind::optional:
            return words[0] == 0 ? nb::none() : unpack(shape.parts[0], words + 1);
        case Kind::object: {
            const auto object = load<thunk::Reference>(words);
            return checked(
                new_instance(shape.python_class.ptr(), object.owner, object.address, shape.is_const));
        }
        case Kind::tuple: {
            nb::list items;
            for (const Shape& part : shape.parts)
                items.append(unpack(part, std::exchange(words, words + part.words)));
            return nb::tuple(items);
        }
        case Kind::list: {
            const auto run = load<Run>(words);
            const Released released{run.owner};
            const Shape& item = shape.parts[0];
            nb::list items;
            for (std::size_t i = 0; i < run.count; ++i) {
                items.append(unpack(item, static_cast<const Word*>(run.data) + i * item.words));
            }
            return items;
        }
        default:
            return nb::none();
    }
}

PyObject* new_instance(PyObject* python_class, MemInfo* owner, void* address, bool is_const) noexcept {
    auto* type = reinterpret_cast<PyTypeObject*>(python_class);
    PyObject* made = type == nullptr ? nullptr : type->tp_alloc(type, 0);
    if (made == nullptr) {
        release_object(owner);
        return nullptr;
    }
    reinterpret_cast<Instance*>(made)->reference = {owner, address};
    reinterpret_cast<Instance*>(made)->is_const = is_const;
    return made;
}

nb::handle instance_type() {
    static PyGetSetDef members[] = {
        {"_address_",
         [](PyObject* self, void*) {
             return PyLong_FromVoidPtr(reinterpret_cast<Instance*>(self)->reference.address);
         },
         nullptr, nullptr, nullptr},
        {"_is_const_",
         [](PyObject* self, void*) { return PyBool_FromLong(reinterpret_cast<Instance*>(self)->is_const); },
         nullptr, nullptr, nullptr},
        {}};
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, reinterpret_cast<void*>(destroy_instance)}, {Py_tp_getset, members}, {0, nullptr}};
    static PyType_Spec spec{"rabbet._core.CppInstance", sizeof(Instance), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                            slots};
    static const nb::handle type = checked(PyType_FromSpec(&spec)).release();
    return type;
}

void use_allocator(thunk::Allocator allocator) { numba_allocator = allocator; }

MemInfo* allocate_object(std::size_t size) { return numba_allocator.allocate(size); }

void release_object(MemInfo* object) noexcept { thunk::release(object, destroy_object); }

}  // namespace rabbet::python
