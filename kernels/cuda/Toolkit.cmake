# Sets WEFT_HAS_CUDA, and then defines weft::torch_cuda.
include(CheckLanguage)
find_library(WEFT_TORCH_CUDA torch_cuda HINTS ${WEFT_TORCH_LIB_DIR} NO_DEFAULT_PATH)
find_library(WEFT_C10_CUDA c10_cuda HINTS ${WEFT_TORCH_LIB_DIR} NO_DEFAULT_PATH)
set(nvcc_version 0)
if(WEFT_CUDA AND WEFT_TORCH_CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    unset(CMAKE_CUDA_COMPILER CACHE)  # look again, in case it has been installed since
  endif()
  check_language(CUDA)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner)
  if(banner MATCHES "release ([0-9.]+)")
    set(nvcc_version ${CMAKE_MATCH_1})
  endif()
endif()

set(needs "nvcc 12.8 or later with a host compiler that it accepts (CUDAHOSTCXX), and a LibTorch that was built with CUDA")
if(nvcc_version VERSION_GREATER_EQUAL 12.8)
  set(WEFT_HAS_CUDA ON)
  set(CMAKE_CUDA_ARCHITECTURES 80-real 86-real 89-real 90-real 100-real 120
      CACHE STRING "The GPUs to compile for")
  set(CMAKE_CUDA_STANDARD 20)  # the newest that nvcc has
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  enable_language(CUDA)
  # nvcc's host compiler may be older than ours, and its libstdc++ must not be the one linked.
  list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
  add_library(weft::torch_cuda INTERFACE IMPORTED)
  target_include_directories(weft::torch_cuda INTERFACE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_link_libraries(weft::torch_cuda INTERFACE ${WEFT_TORCH_CUDA} ${WEFT_C10_CUDA} weft::torch)
elseif(WEFT_CUDA STREQUAL "ON")
  message(FATAL_ERROR "WEFT_CUDA needs ${needs}")
elseif(WEFT_CUDA)
  message(NOTICE "Building for the CPU only: CUDA needs ${needs}")
endif()
