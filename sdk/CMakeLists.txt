function(weft_add_sdk_library name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_library(weft_${name} SHARED ${sources})
  weft_compile_by_folder(weft_${name})
  add_library(weft::${name} ALIAS weft_${name})
  set_target_properties(weft_${name} PROPERTIES EXPORT_NAME ${name})
  target_include_directories(weft_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:include>)
endfunction()

weft_add_sdk_library(sdk src)
target_compile_features(weft_sdk PUBLIC cxx_std_23)
target_compile_definitions(weft_sdk PUBLIC WEFT_SDK_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_sdk PUBLIC weft::torch nlohmann_json::nlohmann_json)

# Apart, so that only the plugins that clean prompts load ICU.
weft_add_sdk_library(text text)
pkg_check_modules(text_libraries REQUIRED IMPORTED_TARGET icu-uc icu-i18n gumbo)
target_link_libraries(weft_text PRIVATE PkgConfig::text_libraries)

configure_file(cmake/weftConfig.cmake.in weftConfig.cmake @ONLY)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(weftConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS weft_sdk weft_text EXPORT weftTargets DESTINATION lib)
install(EXPORT weftTargets NAMESPACE weft:: DESTINATION lib/cmake/weft)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weftConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/weftConfigVersion.cmake
              cmake/LibTorch.cmake cmake/AddPlugin.cmake
              cmake/CompileByFolder.cmake cmake/plugin.map DESTINATION lib/cmake/weft)
install(DIRECTORY include/weft DESTINATION include)
