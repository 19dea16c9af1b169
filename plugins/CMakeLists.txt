set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/weft/plugins)

foreach(name IN ITEMS autoencoders flux ltx_video qwen_image text_encoders wan)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  weft_add_plugin(${name} ${sources})
  install(TARGETS ${name} DESTINATION lib/weft/plugins)
endforeach()

pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc icu-i18n)
find_path(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
target_include_directories(text_encoders SYSTEM PRIVATE ${WEFT_PROTOZERO_INCLUDE_DIR})
target_link_libraries(text_encoders PRIVATE PkgConfig::icu Boost::headers)
pkg_check_modules(gumbo REQUIRED IMPORTED_TARGET gumbo)
target_link_libraries(wan PRIVATE PkgConfig::icu PkgConfig::gumbo weft_kernels)
