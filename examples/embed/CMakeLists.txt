cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES CXX)

find_package(weft REQUIRED)
add_executable(embed embed.cpp)
target_link_libraries(embed PRIVATE weft::engine)
