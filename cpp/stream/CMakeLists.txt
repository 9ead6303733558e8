# The stream engine. It needs only a C++20 compiler: cmake -S cpp/stream -B build/stream
cmake_minimum_required(VERSION 3.26)
project(rabbet_stream LANGUAGES CXX)

file(GLOB sources CONFIGURE_DEPENDS record/*.cpp rql/*.cpp plan/*.cpp exec/*.cpp source/*.cpp storage/*.cpp
     engine/*.cpp)
add_library(rabbet_stream STATIC ${sources})
set_target_properties(rabbet_stream PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                      CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF EXPORT_COMPILE_COMMANDS ON)
target_compile_features(rabbet_stream PUBLIC cxx_std_20)
target_include_directories(rabbet_stream PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
# RQL rounds after every operation, so a product and a sum must not be fused.
target_compile_options(rabbet_stream PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno)
# g++ 12 sees overlapping copies in "text" + std::string.
target_compile_options(rabbet_stream PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
