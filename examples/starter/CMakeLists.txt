cmake_minimum_required(VERSION 4.4)
project(starter LANGUAGES CXX)

find_package(weft REQUIRED)
weft_add_plugin(starter plugin.cpp)
install(TARGETS starter DESTINATION lib/weft/plugins)

# Fails if any mesh of these ranks gives another picture than one rank does.
enable_testing()
foreach(ranks IN ITEMS 2 3)
  add_test(NAME same_on_${ranks}_ranks
           COMMAND weft::program check ${PROJECT_SOURCE_DIR}/job.toml --ranks ${ranks}
                   --plugin-dir $<TARGET_FILE_DIR:starter>)
endforeach()
