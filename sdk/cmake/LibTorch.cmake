# Defines weft::torch, LibTorch's CPU libraries. find_package(Torch) would tie the whole program to
# CUDA wherever LibTorch has it, and would need the toolkit even for a CPU build.
find_library(WEFT_TORCH_CPU torch_cpu HINTS ${LIBTORCH}/lib ${Torch_DIR}/../../../lib
             DOC "Set LIBTORCH or CMAKE_PREFIX_PATH to the folder with LibTorch's lib and include" REQUIRED)
get_filename_component(WEFT_TORCH_LIB_DIR ${WEFT_TORCH_CPU} DIRECTORY)
find_library(WEFT_C10 c10 HINTS ${WEFT_TORCH_LIB_DIR} REQUIRED)
find_path(WEFT_TORCH_INCLUDE_DIR ATen/ATen.h HINTS ${WEFT_TORCH_LIB_DIR}/../include REQUIRED)

if(NOT TARGET weft::torch)
  add_library(weft::torch INTERFACE IMPORTED)
  target_include_directories(weft::torch INTERFACE ${WEFT_TORCH_INCLUDE_DIR})
  target_link_libraries(weft::torch INTERFACE ${WEFT_TORCH_CPU} ${WEFT_C10})
endif()
