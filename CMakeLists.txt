cmake_minimum_required(VERSION 3.26)
project(rabbet LANGUAGES CXX)

include(cpp/settings.cmake)

find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
add_subdirectory(cpp)

# CMake's own search would prefer any nanobind in the user's environment to the one that pip got for the build.
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
file(GLOB python_sources CONFIGURE_DEPENDS cpp/python/*.cpp)
nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS ${python_sources})
target_link_libraries(_core PRIVATE rabbet_clang rabbet_duck rabbet_math rabbet_numba Python::NumPy)
install(TARGETS _core LIBRARY DESTINATION rabbet)
# Clang compiles these into users' C++.
install(DIRECTORY cpp/clang/prelude DESTINATION rabbet/include/clang)
install(FILES cpp/clang/wire.hpp DESTINATION rabbet/include/clang)
install(FILES cpp/numba/layout.hpp DESTINATION rabbet/include/numba)

# The stream engine is a module of its own, so that only its users load it.
file(GLOB stream_python_sources CONFIGURE_DEPENDS cpp/python/stream/*.cpp)
nanobind_add_module(stream_core NB_SUPPRESS_WARNINGS NB_DOMAIN rabbet_stream ${stream_python_sources})
set_target_properties(stream_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY stream)
target_link_libraries(stream_core PRIVATE rabbet_stream)
install(TARGETS stream_core LIBRARY DESTINATION rabbet/stream)

# Never built from here: this gives clang-tidy the compile commands of the C++ tests and benchmarks.
file(GLOB test_sources CONFIGURE_DEPENDS tests/*/*.cpp benchmarks/cpp/*.cpp)
add_library(lint_tests OBJECT EXCLUDE_FROM_ALL ${test_sources})
target_include_directories(lint_tests PRIVATE examples)
target_link_libraries(lint_tests PRIVATE rabbet_stream)
