if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  add_executable(weft_peak peak.cpp)
  target_link_libraries(weft_peak PRIVATE OpenMP::OpenMP_CXX)
endif()

# tools/compare_serving.py times the C++ API through the example.
add_executable(embed EXCLUDE_FROM_ALL ../examples/embed/embed.cpp)
target_link_libraries(embed PRIVATE weft::engine)
