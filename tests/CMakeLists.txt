find_package(GTest CONFIG REQUIRED)
set(WEFT_PYTHON python3 CACHE STRING "A Python that has the packages in tools/requirements.txt")

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/tests/(api|fuzz)/[^/]*$")
add_executable(weft_tests EXCLUDE_FROM_ALL ${sources})
target_link_libraries(weft_tests PRIVATE weft_framework weft::text GTest::gmock_main)
target_compile_definitions(weft_tests PRIVATE WEFT_DEMO_JOB="${PROJECT_SOURCE_DIR}/configs/demo.toml"
                           WEFT_MOCK_HUB="${CMAKE_CURRENT_SOURCE_DIR}/support/mock_hub.py"
                           WEFT_PYTHON="${WEFT_PYTHON}")
# A program of its own, as the library has its own copy of the framework.
add_executable(weft_api_tests EXCLUDE_FROM_ALL api/engine_test.cpp support/workspace.cpp)
target_link_libraries(weft_api_tests PRIVATE weft::engine weft_framework GTest::gmock_main)
add_custom_target(tests DEPENDS weft_tests weft_api_tests)
# Tests take longer to optimise than to run, but for those that run a GPU's kernels on the host.
target_compile_options(weft_tests PRIVATE -O0)
target_compile_options(weft_api_tests PRIVATE -O0)
file(GLOB kernel_tests CONFIGURE_DEPENDS kernels/*.cpp)
set_source_files_properties(${kernel_tests} PROPERTIES COMPILE_OPTIONS -O1)

# A plugin exports only its entry point, so the tests compile these parts themselves.
target_sources(weft_tests PRIVATE ../plugins/attention/gathered_attention.cpp ../examples/pixart/caption.cpp)
weft_compile_by_folder(weft_tests)

foreach(name IN ITEMS faulty_device foreign_cache foreign_model missing_symbol strict_device throwing wrong_abi)
  weft_add_plugin(${name} plugins/stand_in/${name}.cpp)
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON LIBRARY_OUTPUT_DIRECTORY
                        ${PROJECT_BINARY_DIR}/lib/weft/test-plugins/${name})
  add_dependencies(tests ${name})
endforeach()
target_link_libraries(faulty_device PRIVATE weft_kernels)
target_link_libraries(strict_device PRIVATE weft_kernels)
target_sources(strict_device PRIVATE ../examples/vendor/simulated_device.cpp)
target_link_options(missing_symbol PRIVATE LINKER:-z,undefs)

# The examples and the fuzzer are built in other ways. This only tells clang-tidy how to read them.
file(GLOB built_apart CONFIGURE_DEPENDS ../examples/pixart/*.cpp ../examples/starter/*.cpp
     ../examples/vendor/*.cpp fuzz/*.cpp)
add_library(built_apart OBJECT EXCLUDE_FROM_ALL ${built_apart})
target_link_libraries(built_apart PRIVATE weft_kernels)
weft_compile_by_folder(built_apart)

add_test(NAME references COMMAND ${WEFT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/oracle/make_references.py
         ${PROJECT_BINARY_DIR}/references)
# huggingface_hub fails on a timeout of more than 24 days, which some machines set to mean none.
set_tests_properties(references PROPERTIES FIXTURES_SETUP references
                     ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools;HF_HUB_ETAG_TIMEOUT=600")

include(GoogleTest)
set(common DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES PROPERTIES FIXTURES_REQUIRED references TIMEOUT 600)
gtest_discover_tests(weft_tests ${common})
gtest_discover_tests(weft_api_tests ${common})

foreach(subject IN ITEMS openai page recovery safety)
  add_test(NAME server_${subject} COMMAND ${WEFT_PYTHON} -B -m unittest -v ${subject}_test
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/server)
  set_tests_properties(server_${subject} PROPERTIES FIXTURES_REQUIRED references TIMEOUT 600 ENVIRONMENT
                       "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools;WEFT_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

add_test(NAME package COMMAND ${WEFT_PYTHON} -B -m unittest -v package_test
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/package)
set_tests_properties(package PROPERTIES FIXTURES_REQUIRED references TIMEOUT 1800 COST 1000 ENVIRONMENT
                     "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools:${CMAKE_CURRENT_SOURCE_DIR}/server;WEFT_BUILD=${PROJECT_BINARY_DIR}")

# The same kernels on a processor without AVX-512, and on one without vectors.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  foreach(vectors IN ITEMS avx2 scalar)
    add_test(NAME kernels_on_${vectors} COMMAND weft_tests --gtest_filter=Kernels/*:*TrueWidth*:Flux/Parity.*ulysses1_tensor1_cpu_auto)
    set_tests_properties(kernels_on_${vectors} PROPERTIES FIXTURES_REQUIRED references ENVIRONMENT
                         "WEFT_TEST_VECTORS=${vectors};ONEDNN_MAX_CPU_ISA=AVX2;ATEN_CPU_CAPABILITY=avx2")
  endforeach()
endif()
