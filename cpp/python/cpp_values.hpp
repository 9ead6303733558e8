// Between Python's values and a thunk's words (cpp/clang/wire.hpp).
#pragma once

#include <bit>
#include <cstring>
#include <vector>

#include "clang/wire.hpp"
#include "python/numpy.hpp"

namespace rabbet::python {

// A C++ object in Python. src/rabbet/cpp/jitted/value_types.py reads it.
struct Instance {
    PyObject base;
    thunk::Reference reference;  // owned
    bool is_const;
};

// The type of a value. It is made from the tuple that src/rabbet/cpp/calls.py describes a Shape by.
struct Shape {
    // `marks` counts the shapes that lie within lists.
    Shape(nb::handle described, int& marks, bool is_in_list = false);

    thunk::Kind kind;
    int number_type;  // NumPy's
    bool is_const;
    nb::object python_class;  // or the function itself, for a callback
    std::vector<Shape> parts;
    std::size_t words = 0;
    std::uint64_t mark = 0;
};

// A float or an object. False for any other value, and for one of another shape.
inline bool pack_plain(const Shape& shape, PyObject* value, thunk::Word* words) {
    if (shape.number_type == NPY_FLOAT64 && PyFloat_CheckExact(value)) {
        *words = std::bit_cast<thunk::Word>(PyFloat_AS_DOUBLE(value));
        return true;
    }
    const auto* instance = reinterpret_cast<Instance*>(value);
    if (shape.kind != thunk::Kind::object ||
        reinterpret_cast<PyObject*>(Py_TYPE(value)) != shape.python_class.ptr() ||
        instance->is_const != shape.is_const) {
        return false;
    }
    std::memcpy(words, &instance->reference, sizeof instance->reference);
    return true;
}

// Writes the arguments of one call, and keeps what their words point to.
class Packer {
  public:
    // With `is_lending`, texts and arrays get owners that a result can keep.
    explicit Packer(bool is_lending) : is_lending_(is_lending) {}
    Packer(const Packer&) = delete;
    Packer& operator=(const Packer&) = delete;
    ~Packer();

    // False if the value has another shape.
    bool pack(const Shape& shape, PyObject* value, thunk::Word* words);

    // Of the shapes within lists, those that some value had exactly. A list of floats also takes integers,
    // but one of integers alone has another shape.
    std::uint64_t marks = 0;

  private:
    bool pack_exactly(const Shape& shape, PyObject* value, thunk::Word* words);
    bool pack_array(const Shape& shape, PyObject* value, thunk::Word* words);
    bool pack_list(const Shape& shape, PyObject* value, thunk::Word* words);
    thunk::MemInfo* lend(PyObject* value);

    bool is_lending_;
    std::vector<nb::object> copies_;
    std::vector<std::vector<thunk::Word>> lists_;
    std::vector<thunk::MemInfo*> owners_;
};

// Takes over the references in the words.
nb::object unpack(const Shape& shape, const thunk::Word* words);
nb::object unpack_text(const thunk::Unicode& text);

// Takes over the reference. Null, with an error set, on failure.
PyObject* new_instance(PyObject* python_class, thunk::MemInfo* owner, void* address, bool is_const) noexcept;

// Makes the base class of all instances. The objects of Python's calls come from Numba's allocator.
nb::handle instance_type();
void use_allocator(thunk::Allocator allocator);
thunk::MemInfo* allocate_object(std::size_t size);
void release_object(thunk::MemInfo* object) noexcept;

}  // namespace rabbet::python
