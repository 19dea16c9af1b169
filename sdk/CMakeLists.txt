file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(weft_sdk SHARED ${sources})
weft_compile_by_folder(weft_sdk)
add_library(weft::sdk ALIAS weft_sdk)
set_target_properties(weft_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(weft_sdk PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_compile_features(weft_sdk PUBLIC cxx_std_23)
target_compile_definitions(weft_sdk PUBLIC WEFT_SDK_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_sdk PUBLIC weft::torch nlohmann_json::nlohmann_json)

# Apart, so that only the plugins that clean prompts load ICU.
file(GLOB sources CONFIGURE_DEPENDS text/*.cpp)
pkg_check_modules(text_libraries REQUIRED IMPORTED_TARGET icu-uc icu-i18n gumbo)
add_library(weft_text SHARED ${sources})
weft_compile_by_folder(weft_text)
add_library(weft::text ALIAS weft_text)
set_target_properties(weft_text PROPERTIES EXPORT_NAME text)
target_include_directories(weft_text PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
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
