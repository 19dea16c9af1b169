cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)  # GCC's scan fails on paths with accents
find_package(weft REQUIRED)
add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE weft::engine)
