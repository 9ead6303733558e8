// Wrapping a Python function without adding a frame to its stack.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace rabbet::python {

// A function that passes its arguments to `before`, and then to `function`. It lasts as long as the process.
nanobind::object preceded(nanobind::handle function, nanobind::handle before, const std::string& name,
                          bool is_method);

}  // namespace rabbet::python
