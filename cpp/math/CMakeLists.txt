add_library(rabbet_math STATIC routines.cpp hypot.cpp gamma.cpp)
target_link_libraries(rabbet_math PRIVATE rabbet_os)
set(math_targets rabbet_math)

# variants.cpp is compiled once for each instruction set and bundle size; routines.cpp chooses at run time.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(math_flags_4 -mavx2 -mfma)
  set(math_flags_8 -mavx512f -mavx512dq -mfma)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    # Spreads a bundle's independent instructions out before registers are assigned.
    list(APPEND math_flags_4 -fschedule-insns -fsched-pressure)
    list(APPEND math_flags_8 -fschedule-insns -fsched-pressure)
    # A bundle that is copied 16 bytes at a time stalls the wider loads that follow.
    list(APPEND math_flags_4 -mmove-max=256 -mstore-max=256)
  endif()
  foreach(lanes 4 8)
    foreach(registers 1 4)  # the second is bundle_registers of routines.hpp
      set(target rabbet_math_${lanes}x${registers})
      add_library(${target} OBJECT variants.cpp)
      target_compile_definitions(${target} PRIVATE RABBET_LANES=${lanes} RABBET_REGISTERS=${registers}
                                                   RABBET_ISA=vectors_${lanes}x${registers})
      target_compile_options(${target} PRIVATE ${math_flags_${lanes}} -fno-stack-protector)
      target_sources(rabbet_math PRIVATE $<TARGET_OBJECTS:${target}>)
      list(APPEND math_targets ${target})
    endforeach()
  endforeach()
  # clang-tidy checks a file once for each listed command, and the other two cover every #if.
  set_target_properties(rabbet_math_4x1 rabbet_math_8x4 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(rabbet_math PRIVATE RABBET_VECTOR_MATH)
endif()

foreach(target IN LISTS math_targets)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
  # The error terms in hypot and pow are exact only if every operation rounds as it is written.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno)
endforeach()
