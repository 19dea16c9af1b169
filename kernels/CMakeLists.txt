find_package(OpenMP REQUIRED COMPONENTS CXX)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)

file(GLOB sources CONFIGURE_DEPENDS *.cpp cpu/*.cpp)
add_library(weft_kernels STATIC ${sources} cuda/fused_ops.cpp cuda/tensor_core_matrix.cpp)
target_include_directories(weft_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_kernels PUBLIC weft::sdk PkgConfig::highway)
# Only the flag: at run time, LibTorch's own copy of the OpenMP library serves.
target_compile_options(weft_kernels PUBLIC $<$<COMPILE_LANGUAGE:CXX>:${OpenMP_CXX_FLAGS}>)
target_link_options(weft_kernels PUBLIC ${OpenMP_CXX_FLAGS})

if(WEFT_HAS_CUDA)
  add_library(weft_gpu_kernels OBJECT cuda/gpu_launcher.cu)
  target_include_directories(weft_gpu_kernels PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/sdk/include)
  # The quick divisions, roots and exponentials are off in float32's last places only.
  target_compile_options(weft_gpu_kernels PRIVATE --use_fast_math --ftz=false
                         -Xptxas=--warn-on-spills,--warn-on-local-memory-usage,--warning-as-error)

  weft_add_plugin(cuda cuda/cublas_matrix.cpp cuda/graph_recorder.cpp cuda/module.cpp cuda/prefetcher.cpp)
  weft_compile_by_folder(cuda)
  target_link_libraries(cuda PRIVATE weft_gpu_kernels weft_kernels weft::torch_cuda)
  set_target_properties(cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft)
  install(TARGETS cuda DESTINATION lib/weft)
endif()
