# The host has no hot loops of its own, and compiles much faster without the higher levels.
add_compile_options($<$<CONFIG:Release>:-O1>)

find_package(tomlplusplus 3.3 REQUIRED)
pkg_check_modules(media REQUIRED IMPORTED_TARGET libpng libturbojpeg libwebp libwebpdemux)
# LibTorch holds Gloo's code but not its headers.
find_path(WEFT_GLOO_INCLUDE_DIR gloo/algorithm.h HINTS ${WEFT_TORCH_INCLUDE_DIR} REQUIRED)
set_source_files_properties(parallel/backends.cpp parallel/nccl_module.cpp PROPERTIES
                            COMPILE_OPTIONS "-isystem;${WEFT_TORCH_INCLUDE_DIR}/torch/csrc/api/include")

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/framework/((api|cli|server)/[^/]*|[a-z]*/[a-z]*_module.cpp)$")
add_library(weft_framework STATIC ${sources})
weft_compile_by_folder(weft_framework)
target_include_directories(weft_framework SYSTEM PRIVATE ${WEFT_GLOO_INCLUDE_DIR})
target_compile_definitions(weft_framework PRIVATE USE_C10D_GLOO BOOST_DLL_USE_STD_FS)
target_link_libraries(weft_framework PUBLIC weft_kernels PkgConfig::media
                      PRIVATE Boost::headers tomlplusplus::tomlplusplus ${CMAKE_DL_LIBS})

foreach(kind IN ITEMS html js css)
  file(READ server/page/page.${kind} ${kind})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS server/page/page.${kind})
endforeach()
configure_file(server/page/page_files.h.in page/page_files.h @ONLY)

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp server/*.cpp)
add_executable(weft ${sources})
weft_compile_by_folder(weft)
target_include_directories(weft SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page)
target_link_libraries(weft PRIVATE weft_framework Boost::program_options)
set_target_properties(weft PROPERTIES EXPORT_NAME program)
install(TARGETS weft EXPORT weftTargets DESTINATION bin)

# For other programs. It exports the class in its header, and nothing else.
add_library(weft_engine SHARED api/engine.cpp)
add_library(weft::engine ALIAS weft_engine)
set_target_properties(weft_engine PROPERTIES EXPORT_NAME engine)
target_include_directories(weft_engine PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api/include>)
target_link_libraries(weft_engine PUBLIC weft::sdk PRIVATE weft_framework)
target_link_options(weft_engine PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/api/engine.map)
add_dependencies(weft_engine weft)
install(TARGETS weft_engine EXPORT weftTargets DESTINATION lib)
install(DIRECTORY api/include/weft DESTINATION include)

pkg_check_modules(transport REQUIRED IMPORTED_TARGET libcurl libcrypto)
add_library(hub MODULE hub/transport_module.cpp)
target_include_directories(hub PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hub PRIVATE PkgConfig::transport Boost::headers)
set_target_properties(hub PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft)
add_dependencies(weft hub)
install(TARGETS hub DESTINATION lib/weft)

if(WEFT_HAS_CUDA)
  # The size of NCCL's options depends on its version, so the wheel's own header comes first.
  find_path(WEFT_NCCL_INCLUDE_DIR nccl.h HINTS ${WEFT_TORCH_LIB_DIR}/../../nvidia/nccl/include
            ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} REQUIRED)
  add_library(nccl MODULE parallel/nccl_module.cpp)
  target_include_directories(nccl PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(nccl SYSTEM BEFORE PRIVATE ${WEFT_NCCL_INCLUDE_DIR})
  target_compile_definitions(nccl PRIVATE USE_C10D_NCCL)
  target_link_libraries(nccl PRIVATE weft::torch_cuda)
  target_link_options(nccl PRIVATE LINKER:--no-undefined)
  set_target_properties(nccl PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft)
  install(TARGETS nccl DESTINATION lib/weft)
endif()
