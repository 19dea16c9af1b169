file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(weft_sdk SHARED ${sources})
weft_compile_by_folder(weft_sdk)
add_library(weft::sdk ALIAS weft_sdk)
set_target_properties(weft_sdk PROPERTIES EXPORT_NAME sdk)
target_include_directories(weft_sdk PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:include>)
target_compile_features(weft_sdk PUBLIC cxx_std_20)
target_compile_definitions(weft_sdk PUBLIC WEFT_SDK_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_sdk PUBLIC weft::torch nlohmann_json::nlohmann_json)

configure_file(cmake/weftConfig.cmake.in weftConfig.cmake @ONLY)
install(TARGETS weft_sdk EXPORT weftTargets DESTINATION lib)
install(EXPORT weftTargets NAMESPACE weft:: DESTINATION lib/cmake/weft)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/weftConfig.cmake cmake/LibTorch.cmake cmake/AddPlugin.cmake
              cmake/plugin.map DESTINATION lib/cmake/weft)
install(DIRECTORY include/weft DESTINATION include)
