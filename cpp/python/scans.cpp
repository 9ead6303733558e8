#include "python/scans.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "duck/scan.hpp"

namespace rabbet::python {

namespace {

namespace nb = nanobind;

nb::capsule scan_file(const std::string& sql, int file) {
    auto stream = std::make_unique<ArrowArrayStream>();
    {
        const nb::gil_scoped_release unlocked;
        *stream = duck::scan_file(sql, file);
    }
    return {stream.release(), "arrow_array_stream", [](void* pointer) noexcept {
                const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
                if (owned->release != nullptr) owned->release(owned.get());
            }};
}

}  // namespace

void bind_scans(nb::module_& module) {
    const nb::exception<duck::ScanError> error(module, "ScanError");
    module.def("scan_file", scan_file);
    module.def("query_file", duck::query_file, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace rabbet::python
