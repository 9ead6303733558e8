# All of the core that does not include Python.h, and its C++ tests, for `make test-arm64`.
cmake_minimum_required(VERSION 3.26)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
project(rabbet_arm64 LANGUAGES CXX)

include(../../cpp/settings.cmake)
find_package(Python REQUIRED COMPONENTS Interpreter)
add_subdirectory(../../cpp core)

file(GLOB sources CONFIGURE_DEPENDS ../cpp/*.cpp ../cpp/fuzz/*.cpp)
list(FILTER sources EXCLUDE REGEX "/fuzzer[.]cpp$")
add_executable(stream_tests ${sources})
target_compile_options(stream_tests PRIVATE -Wno-missing-field-initializers)
target_link_libraries(stream_tests PRIVATE rabbet_stream)

# Whole libraries, so that every symbol of theirs must resolve.
add_executable(runtime_tests runtime.cpp)
target_link_libraries(runtime_tests PRIVATE
                      "$<LINK_LIBRARY:WHOLE_ARCHIVE,rabbet_clang,rabbet_duck,rabbet_math>")
