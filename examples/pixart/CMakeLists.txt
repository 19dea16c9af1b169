cmake_minimum_required(VERSION 4.4)
project(pixart LANGUAGES CXX)

find_package(weft 0.2 REQUIRED)
weft_add_plugin(pixart caption.cpp dpm_solver.cpp pipeline.cpp plugin.cpp size_bins.cpp transformer.cpp)
weft_compile_by_folder(pixart)
target_link_libraries(pixart PRIVATE weft::text)
install(TARGETS pixart DESTINATION lib/weft/plugins)
