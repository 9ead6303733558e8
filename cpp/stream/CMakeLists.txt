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
if(NOT TARGET rabbet_kernel)
  file(GLOB kernel_sources CONFIGURE_DEPENDS ../os/*.cpp ../kernel/*.cpp)
  add_library(rabbet_kernel STATIC ${kernel_sources})
  target_compile_features(rabbet_kernel PUBLIC cxx_std_20)
  target_include_directories(rabbet_kernel PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
  target_link_libraries(rabbet_kernel PUBLIC ${CMAKE_DL_LIBS})
endif()
target_link_libraries(rabbet_stream PUBLIC rabbet_kernel)
# RQL rounds after every operation, so a product and a sum must not be fused.
target_compile_options(rabbet_stream PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                       -fno-math-errno)
# g++ 12 sees overlapping copies in "text" + std::string.
target_compile_options(rabbet_stream PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# What runs once for a plan builds in half the time with less optimization.
file(GLOB planning rql/*.cpp plan/*.cpp)
set_source_files_properties(${planning} exec/graph.cpp exec/lowering.cpp exec/scalars.cpp exec/reducers.cpp
                            exec/demand.cpp exec/calls.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

# exec/simd is compiled once for each instruction set; exec/instruction_set.cpp chooses at run time.
function(rabbet_stream_loops set vector_bytes)
  add_library(rabbet_stream_${set} OBJECT exec/simd/scalars.cpp exec/simd/reducers.cpp)
  set_target_properties(rabbet_stream_${set} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                        CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF EXPORT_COMPILE_COMMANDS ON)
  target_compile_features(rabbet_stream_${set} PRIVATE cxx_std_20)
  target_include_directories(rabbet_stream_${set} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
  target_compile_definitions(rabbet_stream_${set} PRIVATE RABBET_ISA=${set} RABBET_VECTOR_BYTES=${vector_bytes})
  target_compile_options(rabbet_stream_${set} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno
                         -fno-trapping-math ${ARGN})
  target_sources(rabbet_stream PRIVATE $<TARGET_OBJECTS:rabbet_stream_${set}>)
endfunction()
rabbet_stream_loops(baseline 16)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  rabbet_stream_loops(avx2 32 -mavx2)
  rabbet_stream_loops(avx512 64 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
  target_compile_definitions(rabbet_stream PRIVATE RABBET_STREAM_AVX)
endif()
