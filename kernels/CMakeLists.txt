# The host build of the kernels, which is the `cpu` device.
cmake_minimum_required(VERSION 3.18)
project(gpufair_kernels LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra)

find_package(Threads REQUIRED)
add_library(host_threads STATIC common/host_threads.cpp)
target_compile_features(host_threads PUBLIC cxx_std_17)
target_link_libraries(host_threads PUBLIC Threads::Threads)

# Build one library from a program's source. Any further arguments are options for the compiler.
function(add_kernel_library library program)
  add_library(${library} MODULE ${program})
  string(REGEX MATCHALL "[A-Z]+" defined ${library})
  target_compile_definitions(${library} PRIVATE ${defined})
  set_target_properties(${library} PROPERTIES PREFIX "" SUFFIX .so)
  # Fused multiply-adds round differently from one machine to the next.
  target_compile_options(${library} PRIVATE -x c++ -ffp-contract=off -fno-math-errno ${ARGN})
  target_link_libraries(${library} PRIVATE host_threads)
  # Install as a package of its own, so that a checkout's gpufair/ folder cannot shadow the compiled libraries.
  install(TARGETS ${library} DESTINATION gpufair_kernels)
endfunction()

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" is_x86_64)

# A program is built once for each subset of the names on its "Variants:" line, as PROGRAM-NAME-NAME.so.
# One that itself includes wide.cuh is built again for each wider kind of vector register, as PROGRAM.BITS.so.
file(GLOB programs CONFIGURE_DEPENDS *.cu)
set_source_files_properties(${programs} PROPERTIES LANGUAGE CXX)
foreach(program ${programs})
  get_filename_component(libraries ${program} NAME_WE)
  file(STRINGS ${program} line REGEX "^// Variants:")
  string(REGEX MATCHALL "[A-Z][A-Z]+" variants "${line}")
  foreach(variant ${variants})
    list(TRANSFORM libraries APPEND -${variant} OUTPUT_VARIABLE more)
    list(APPEND libraries ${more})
  endforeach()
  file(STRINGS ${program} is_wide REGEX "^#include \"common/wide.cuh\"")
  foreach(library ${libraries})
    add_kernel_library(${library} ${program})
    if(is_wide AND is_x86_64)
      add_kernel_library(${library}.256 ${program} -mavx2)
      add_kernel_library(${library}.512 ${program} -mavx512f -mavx512vl -mavx512bw -mavx512dq)
    endif()
  endforeach()
endforeach()

install(DIRECTORY ./ DESTINATION gpufair_kernels FILES_MATCHING PATTERN "*.cu" PATTERN "*.cuh" PATTERN "*.cpp")
