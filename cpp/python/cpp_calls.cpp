#include "python/cpp_calls.hpp"

#include <nanobind/stl/string.h>

#include <array>
#include <bit>
#include <memory>
#include <span>

#include "clang/runtime.hpp"
#include "python/cpp_values.hpp"

namespace rabbet::python {

namespace {

using thunk::Status;
using thunk::Word;

// A thunk that is loaded, for one combination of argument shapes.
class Thunk {
  public:
    // `described` is the tuple that src/rabbet/cpp/calls.py makes.
    explicit Thunk(nb::handle described)
        : entry_(reinterpret_cast<thunk::Entry>(nb::cast<std::uintptr_t>(described[0]))),
          borrows_(nb::cast<bool>(described[1])),
          fail_(described[2]),
          result_(described[3], marks_) {
        marks_ = 0;
        for (const nb::handle shape : described[4]) words_ += arguments_.emplace_back(shape, marks_).words;
    }

    // Null if the arguments have other shapes.
    nb::object call(std::span<PyObject* const> values) const {
        if (values.size() != arguments_.size()) return {};
        std::array<Word, 64> few;
        if (words_ + result_.words <= few.size() && pack_plain(values, few.data())) return run(few.data());
        std::vector<Word> many;
        if (words_ + result_.words > few.size()) many.resize(words_ + result_.words);
        Word* const words = many.empty() ? few.data() : many.data();

        Packer packer(borrows_);
        Word* next = words;
        for (std::size_t i = 0; i < values.size(); next += arguments_[i++].words) {
            if (!packer.pack(arguments_[i], values[i], next)) return {};
        }
        if (marks_ != 0 && packer.marks != ~std::uint64_t{0} >> (64 - std::min(marks_, 64))) return {};
        return run(words);
    }

  private:
    // Floats and objects, the usual arguments, need no Packer.
    bool pack_plain(std::span<PyObject* const> values, Word* words) const {
        for (std::size_t i = 0; i < values.size(); words += arguments_[i++].words) {
            if (!python::pack_plain(arguments_[i], values[i], words)) return false;
        }
        return true;
    }

    nb::object run(Word* words) const {
        Word* const result = words + words_;
        thunk::Failure failure;
        const Status status = entry_(words, result, nullptr, &failure);
        if (status != Status::ok) return fail(status, failure);
        if (result_.number_type == NPY_FLOAT64)
            return checked(PyFloat_FromDouble(std::bit_cast<double>(*result)));
        return unpack(result_, result);
    }

    [[gnu::cold]] nb::object fail(Status status, const thunk::Failure& failure) const {
        nb::object detail = nb::none();
        if (status < Status::raised_by_callback) detail = unpack_text(failure.message);
        if (status == Status::raised_by_callback) detail = checked(PyLong_FromVoidPtr(failure.exception));
        return fail_(static_cast<int>(status), detail);
    }

    thunk::Entry entry_;
    bool borrows_;
    nb::object fail_;  // raises
    int marks_ = 0;
    Shape result_;
    std::vector<Shape> arguments_;
    std::size_t words_ = 0;
};

// One C++ expression as a Python callable, which binds as a method does. `resolve(*arguments)` describes
// the thunk for arguments of new shapes. `bind(operation, instance)` makes a method that is not called at
// once.
struct Operation {
    PyObject base;
    vectorcallfunc vectorcall;
    PyObject* resolve;
    PyObject* bind;  // or null
    std::vector<std::unique_ptr<const Thunk>>* thunks;
};

PyObject* call_operation(PyObject* self, PyObject* const* arguments, std::size_t flagged_count,
                         PyObject* keywords) try {
    const Operation& operation = *reinterpret_cast<Operation*>(self);
    if (keywords != nullptr && PyTuple_GET_SIZE(keywords) != 0) {
        PyErr_SetString(PyExc_TypeError, "C++ takes its arguments by position");
        return nullptr;
    }
    const std::span values(arguments, PyVectorcall_NARGS(flagged_count));
    // NOLINTNEXTLINE(modernize-loop-convert): a callback or another thread may add a thunk meanwhile
    for (std::size_t i = 0; i < operation.thunks->size(); ++i) {
        if (nb::object result = (*operation.thunks)[i]->call(values)) return result.release().ptr();
    }
    const nb::object described =
        checked(PyObject_Vectorcall(operation.resolve, arguments, values.size(), nullptr));
    auto made = std::make_unique<const Thunk>(described);
    const Thunk& thunk = *operation.thunks->emplace_back(std::move(made));
    if (nb::object result = thunk.call(values)) return result.release().ptr();
    PyErr_SetString(PyExc_TypeError, "an argument changed while its call was compiled");
    return nullptr;
} catch (nb::python_error& error) {
    error.restore();
    return nullptr;
} catch (const std::exception&) {
    return PyErr_NoMemory();
}

PyObject* new_operation(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
    PyObject* resolve = nullptr;
    PyObject* bind = nullptr;
    if (PyArg_ParseTuple(arguments, "O|O", &resolve, &bind) == 0) return nullptr;
    auto* thunks = new (std::nothrow) std::vector<std::unique_ptr<const Thunk>>;
    auto* made = reinterpret_cast<Operation*>(thunks == nullptr ? PyErr_NoMemory() : type->tp_alloc(type, 0));
    if (made == nullptr) {
        delete thunks;
        return nullptr;
    }
    *made = {made->base, call_operation, Py_NewRef(resolve), Py_XNewRef(bind), thunks};
    return &made->base;
}

void destroy_operation(PyObject* self) {
    const Operation& operation = *reinterpret_cast<Operation*>(self);
    delete operation.thunks;
    Py_DECREF(operation.resolve);
    Py_XDECREF(operation.bind);
    PyTypeObject* type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

PyObject* bind_operation(PyObject* self, PyObject* instance, PyObject* /*type*/) {
    if (instance == nullptr) return Py_NewRef(self);
    PyObject* bind = reinterpret_cast<Operation*>(self)->bind;
    return bind == nullptr ? PyMethod_New(self, instance)
                           : PyObject_CallFunctionObjArgs(bind, self, instance, nullptr);
}

nb::object operation_type() {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", Py_T_PYSSIZET, offsetof(Operation, vectorcall), Py_READONLY, nullptr}, {}};
    static PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(new_operation)},
                                  {Py_tp_dealloc, reinterpret_cast<void*>(destroy_operation)},
                                  {Py_tp_call, reinterpret_cast<void*>(PyVectorcall_Call)},
                                  {Py_tp_descr_get, reinterpret_cast<void*>(bind_operation)},
                                  {Py_tp_members, members},
                                  {0, nullptr}};
    static PyType_Spec spec{"rabbet._core.CppOperation", sizeof(Operation), 0,
                            Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE |
                                Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
                            slots};
    return checked(PyType_FromSpec(&spec));
}

}  // namespace

void bind_cpp_calls(nb::module_& module) {
    module.attr("CppInstance") = instance_type();
    module.attr("CppOperation") = operation_type();
    module.def("construct_variables", [](std::uintptr_t function) -> nb::object {
        try {
            reinterpret_cast<void (*)()>(function)();
            return nb::none();
        } catch (...) {
            thunk::Failure failure{.message = {"an exception", 12, 1, 1, -1, nullptr, nullptr},
                                   .exception = nullptr};
            rabbet_cpp_describe(&failure, allocate_object);
            return unpack_text(failure.message);
        }
    });
    module.def("demangled", thunk::demangled);
    module.def("use_numba_allocator", [](std::uintptr_t allocate, std::uintptr_t destroy) {
        use_allocator({reinterpret_cast<numba::Allocate>(allocate),
                       reinterpret_cast<void (*)(numba::MemInfo*)>(destroy)});
    });
}

std::vector<Symbol> cpp_symbols() {
    std::vector<Symbol> symbols = thunk::runtime_symbols();
    symbols.insert(symbols.end(), {{"rabbet_cpp_new_instance", new_instance},
                                   {"rabbet_cpp_retain", thunk::retain},
                                   {"rabbet_cpp_release", release_object}});
    return symbols;
}

}  // namespace rabbet::python
