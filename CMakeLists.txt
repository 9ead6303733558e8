cmake_minimum_required(VERSION 3.26)
project(rabbet LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra)

add_subdirectory(cpp/math)

# One library for each folder of cpp/. No host depends on another.
function(rabbet_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/${folder}/*.cpp)
  add_library(rabbet_${folder} STATIC ${sources})
  target_include_directories(rabbet_${folder} PUBLIC cpp)
  target_link_libraries(rabbet_${folder} PUBLIC ${ARGN})
endfunction()
rabbet_library(kernel ${CMAKE_DL_LIBS})
rabbet_library(duck rabbet_kernel)
rabbet_library(numba rabbet_kernel)
rabbet_library(clang rabbet_numba)  # C++ objects and texts are Numba's
add_subdirectory(cpp/stream)

find_package(Python 3.14 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
# The Unicode tables are those of the Python that the package is built for.
add_custom_command(
  OUTPUT characters.cpp
  COMMAND Python::Interpreter ${PROJECT_SOURCE_DIR}/cpp/numba/characters.py characters.cpp
  DEPENDS cpp/numba/characters.py)
target_sources(rabbet_numba PRIVATE characters.cpp)
# Generated code has just stored each str member by member, and a load that spans two of them would stall.
target_compile_options(rabbet_numba PRIVATE -fno-tree-slp-vectorize)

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

# ccache would not store what uses a precompiled header.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(rabbet_stream PRIVATE cpp/precompiled.hpp)
  target_precompile_headers(rabbet_kernel PRIVATE cpp/precompiled.hpp)
  target_precompile_headers(rabbet_duck REUSE_FROM rabbet_kernel)
  target_precompile_headers(rabbet_numba REUSE_FROM rabbet_kernel)
endif()

# Never built from here: this gives clang-tidy the compile commands of the C++ tests.
file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cpp)
add_library(lint_tests OBJECT EXCLUDE_FROM_ALL ${test_sources})
target_link_libraries(lint_tests PRIVATE rabbet_stream)
