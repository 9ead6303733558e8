# All that does not include Python.h. A build for a second Python in the same tree keeps these objects, since
# scikit-build-core then clears only the top folder's.

# One library for each folder. No host depends on another.
function(rabbet_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(rabbet_${folder} STATIC ${sources})
  target_include_directories(rabbet_${folder} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(rabbet_${folder} PUBLIC ${ARGN})
  # Where the baseline has a fused multiply-add, results would otherwise differ from those on x86-64.
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    target_compile_options(rabbet_${folder} PRIVATE -ffp-contract=off)
  endif()
endfunction()
find_package(Threads REQUIRED)
rabbet_library(os ${CMAKE_DL_LIBS} Threads::Threads)
rabbet_library(kernel rabbet_os)
rabbet_library(duck rabbet_kernel)
rabbet_library(numba rabbet_kernel)
rabbet_library(clang rabbet_numba)  # C++ objects and texts are Numba's
add_subdirectory(math)
add_subdirectory(stream)

# The Unicode tables are those of the Python that the package is built for.
add_custom_command(
  OUTPUT characters.cpp
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/numba/characters.py characters.cpp
  DEPENDS numba/characters.py)
target_sources(rabbet_numba PRIVATE characters.cpp)
# Generated code has just stored each str member by member, and a load that spans two of them would stall.
target_compile_options(rabbet_numba PRIVATE -fno-tree-slp-vectorize)

# ccache would not store what uses a precompiled header.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(rabbet_stream PRIVATE precompiled.hpp)
  target_precompile_headers(rabbet_kernel PRIVATE precompiled.hpp)
  target_precompile_headers(rabbet_duck REUSE_FROM rabbet_kernel)
  target_precompile_headers(rabbet_numba REUSE_FROM rabbet_kernel)
  target_precompile_headers(rabbet_clang REUSE_FROM rabbet_kernel)
endif()
