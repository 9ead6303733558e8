// What the parts of rabbet.stream._core share.
#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

namespace rabbet::stream::python {

namespace nb = nanobind;

// Releases the GIL for its lifetime. Engines and stores are called only this way: no thread then waits for
// one of their locks while it holds the GIL.
class WithoutGil {
  public:
    WithoutGil() : state_(PyEval_SaveThread()) {}
    WithoutGil(const WithoutGil&) = delete;
    WithoutGil& operator=(const WithoutGil&) = delete;
    ~WithoutGil() { acquire(); }

    template <class Call>
    void with_gil(Call call) {
        acquire();
        call();
        state_ = PyEval_SaveThread();
    }

  private:
    void acquire() noexcept;

    PyThreadState* state_;
};

template <class Call>
auto without_gil(Call call) {
    const WithoutGil released;
    return call();
}

// Throws what a signal's handler raises, such as KeyboardInterrupt. Needs the GIL.
inline void check_signals() {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// Bytes that are not UTF-8, as in a string that its field cut short, become U+FFFD.
nb::str text_of(std::string_view bytes);
nb::object path_of(const std::string& bytes);
inline std::string string_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void bind_errors(nb::module_& module);
void bind_functions(nb::module_& module);
void bind_records(nb::module_& module);
void bind_outline(nb::module_& module);
void bind_results(nb::module_& module);
void bind_engine(nb::module_& module);

}  // namespace rabbet::stream::python
