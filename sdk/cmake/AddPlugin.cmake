# weft_add_plugin(NAME SOURCES...) builds NAME.so, which exports its entry point and nothing else.
function(weft_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE weft::sdk)
  target_link_options(${name} PRIVATE LINKER:--no-undefined
                      LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden CXX_SCAN_FOR_MODULES OFF)
  # Installed among the bundled plugins, it finds the SDK's libraries wherever the tree is moved.
  set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN/../..;$ORIGIN/..")
endfunction()
