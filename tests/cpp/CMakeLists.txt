# The stream engine and its C++ tests, under ASan and UBSan, with no Python. `make test-cpp` runs them.
cmake_minimum_required(VERSION 3.26)
project(rabbet_tests LANGUAGES CXX)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -g1 -D_GLIBCXX_ASSERTIONS)
# A call for each check of an address is much less code to compile than the check itself.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
add_link_options(${sanitizers})

add_subdirectory(../../cpp/stream stream)
# Reading the standard headers takes most of an unoptimized build.
target_precompile_headers(rabbet_stream PRIVATE ../../cpp/precompiled.hpp)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(stream_tests ${sources})
target_compile_options(stream_tests PRIVATE -Wall -Wextra)
target_link_libraries(stream_tests PRIVATE rabbet_stream)
