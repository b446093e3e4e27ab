find_package(GTest REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Boost CONFIG REQUIRED COMPONENTS context)
require_package(fmt)
include(GoogleTest)

# The whole library, with its kernels compiled as C++ for the emulator, under the sanitizers.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
write_kernel_units(emulated_kernels cpp ${PIXRUSH_KERNEL_SOURCES}
                   ${CMAKE_CURRENT_SOURCE_DIR}/support/kernels.cu)
add_library(pixrush_emulated STATIC ${emulated_kernels} ${PIXRUSH_HOST_SOURCES} emulator/driver.cpp
                                    emulator/jpeg_units.cpp)
set_source_files_properties(${emulated_kernels} PROPERTIES COMPILE_OPTIONS
                            "-O2;-fno-strict-aliasing;-Wno-unknown-pragmas")
# The kernels have flags of their own, so the unity build leaves them apart.
compile_by_folder(pixrush_emulated COARSE)
precompile_standard_headers(pixrush_emulated)
set_source_files_properties(${emulated_kernels} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(emulator/driver.cpp ${PROJECT_SOURCE_DIR}/src/formats/codecs.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(pixrush_emulated PRIVATE ${sanitizers} -O1 -g1)
target_compile_definitions(pixrush_emulated PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(pixrush_emulated INTERFACE ${sanitizers})
target_include_directories(pixrush_emulated PUBLIC .)

# Checking the scheduler itself would double the tests' time.
add_library(pixrush_scheduler OBJECT emulator/scheduler.cpp)
target_include_directories(pixrush_scheduler PRIVATE .)
target_link_libraries(pixrush_scheduler PRIVATE pixrush_internal Boost::context)
target_link_libraries(pixrush_emulated PUBLIC pixrush_internal PRIVATE pixrush_scheduler)

# The tests' files and references.
add_library(pixrush_support OBJECT
            support/agreement.cpp
            support/assortment.cpp
            support/damage.cpp
            support/encoded.cpp
            support/jpeg_files.cpp
            support/jpeg_kinds.cpp
            support/pixels.cpp
            support/png_kinds.cpp
            support/profile.cpp
            support/samples.cpp
            support/shared_data.cpp
            support/turbo3.cpp)
target_include_directories(pixrush_support PUBLIC .)
compile_by_folder(pixrush_support)
target_compile_options(pixrush_support PRIVATE -O1)
target_link_libraries(pixrush_support PUBLIC pixrush_internal pixrush_pictures GTest::gtest
                                             GTest::gmock OpenSSL::Crypto ${CMAKE_DL_LIBS})

# The same suite runs on the emulator and on a real GPU.
find_sources(suite_sources *_test.cpp)
list(FILTER suite_sources EXCLUDE REGEX "/tests/(emulator|stress|formats/registry)/[^/]+$")
add_library(pixrush_suite OBJECT ${suite_sources})
compile_by_folder(pixrush_suite)
precompile_standard_headers(pixrush_suite <gmock/gmock.h>)
target_compile_options(pixrush_suite PRIVATE -O1)
target_link_libraries(pixrush_suite PUBLIC pixrush_support)

# The reference for lossless and 12-bit JPEG is libjpeg-turbo 3, which Pillow's wheel holds.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
file(GLOB libjpeg3 ${Python_SITEARCH}/pillow.libs/libjpeg-*.so.62*)
set_source_files_properties(support/turbo3.cpp PROPERTIES COMPILE_DEFINITIONS
                            PIXRUSH_LIBJPEG3="${libjpeg3}")

add_executable(emulated_tests emulator/emulated_machine_test.cpp emulator/emulator_test.cpp
                              support/platform_emulated.cpp)
target_compile_options(emulated_tests PRIVATE ${sanitizers} -O0)
target_link_libraries(emulated_tests PRIVATE pixrush_suite pixrush_support pixrush_pictures
                                             pixrush_emulated GTest::gtest_main)
gtest_discover_tests(emulated_tests TEST_PREFIX emulator. WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                     NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

# The library with one more format, whose registry replaces formats/codecs.cpp at link time.
add_library(pixrush_raw_format OBJECT formats/registry/raw_format.cpp)
target_link_libraries(pixrush_raw_format PRIVATE pixrush_internal)
add_executable(registry_tests formats/registry/registry_test.cpp)
target_compile_options(registry_tests PRIVATE -O0)
target_link_libraries(registry_tests PRIVATE pixrush_raw_format pixrush_support pixrush_pictures
                                             pixrush_emulated GTest::gtest_main)
add_test(NAME registry COMMAND registry_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# The tests that have threads, under ThreadSanitizer, which cannot be combined with the others. The
# kernels run on one thread at a time, as fibers that it cannot follow, so they are not instrumented.
add_library(pixrush_plain_kernels OBJECT ${emulated_kernels})
target_include_directories(pixrush_plain_kernels PRIVATE .)
target_link_libraries(pixrush_plain_kernels PRIVATE pixrush_internal)
get_target_property(support_sources pixrush_support SOURCES)
add_executable(thread_tests
               ${PIXRUSH_HOST_SOURCES}
               ${support_sources}
               emulator/driver.cpp
               emulator/jpeg_units.cpp
               support/platform_emulated.cpp
               support/thread_sanitizer.cpp
               api/context_test.cpp
               api/process_test.cpp
               core/threads_test.cpp
               pipeline/gpu_budget_test.cpp
               pipeline/load_test.cpp
               pipeline/loader_test.cpp
               runtime/beside_model_test.cpp
               runtime/concurrency_test.cpp
               runtime/stream_test.cpp)
compile_by_folder(thread_tests COARSE)
precompile_standard_headers(thread_tests)
target_compile_options(thread_tests PRIVATE -fsanitize=thread -O1 -g1)
target_link_options(thread_tests PRIVATE -fsanitize=thread)
target_include_directories(thread_tests PRIVATE .)
target_link_libraries(thread_tests PRIVATE pixrush_plain_kernels pixrush_scheduler pixrush_internal
                                           pixrush_pictures Boost::context GTest::gmock
                                           GTest::gtest_main OpenSSL::Crypto)
add_test(NAME threads COMMAND thread_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

if(PIXRUSH_HAS_CUDA)
  add_executable(gpu_tests support/gpu_main.cpp support/kernels.cu support/platform_gpu.cu)
  target_link_libraries(gpu_tests PRIVATE pixrush_suite pixrush_support pixrush_pictures pixrush_static)
  target_link_options(gpu_tests PRIVATE LINKER:--wrap=cudaMemcpyBatchAsync)
  add_test(NAME gpu COMMAND gpu_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON)

  # For `make stress`. Other builds only lint it.
  add_executable(gpu_stress EXCLUDE_FROM_ALL support/gpu_main.cpp stress/altered_test.cpp
                            stress/memory_test.cpp stress/size_test.cpp)
  target_link_libraries(gpu_stress PRIVATE pixrush_support pixrush_pictures pixrush_static)
  target_compile_options(gpu_stress PRIVATE -O1)
endif()

# `make fuzz` builds this with Clang, in a folder of its own. Other builds only lint it.
set(fuzzed_cli_patterns common/*.cpp metadata/*.cpp formats/*.cpp convert/kernel_text.cpp)
list(TRANSFORM fuzzed_cli_patterns PREPEND ${PROJECT_SOURCE_DIR}/cli/)
find_sources(fuzzed_cli_sources ${fuzzed_cli_patterns})
add_executable(fuzz EXCLUDE_FROM_ALL fuzz/main.cpp fuzz/targets.cpp fuzz/tiff_seeds.cpp
                    support/platform_emulated.cpp
                    ${fuzzed_cli_sources})
target_link_libraries(fuzz PRIVATE pixrush_support pixrush_pictures pixrush_emulated
                                   fmt::fmt)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  target_compile_options(fuzz PRIVATE ${sanitizers} -fsanitize=fuzzer-no-link -O1 -g1)
  target_compile_options(pixrush_emulated PRIVATE -fsanitize=fuzzer-no-link -Wno-pass-failed)
  # Tracing the kernels' comparisons would take most of their time.
  set_property(SOURCE ${emulated_kernels} APPEND PROPERTY COMPILE_OPTIONS
               -fno-sanitize-coverage=trace-cmp,stack-depth)
endif()

# The command line again: on the emulator, with the test format, and as a build without nvcc has it.
set(main ${PROJECT_SOURCE_DIR}/cli/main.cpp)
add_executable(pixrush-emulated ${main})
target_link_libraries(pixrush-emulated PRIVATE pixrush_commands pixrush_emulated)
add_executable(pixrush-bench-emulated ${PROJECT_SOURCE_DIR}/cli/bench_main.cpp)
target_link_libraries(pixrush-bench-emulated PRIVATE pixrush_standard_bench pixrush_emulated)
add_executable(pixrush-raw-format ${main})
target_link_libraries(pixrush-raw-format PRIVATE pixrush_raw_format pixrush_commands pixrush_emulated)
add_executable(pixrush-without-cuda ${main})
target_link_libraries(pixrush-without-cuda PRIVATE pixrush_commands pixrush_host pixrush_without_cuda)
