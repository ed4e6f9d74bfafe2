find_package(GTest REQUIRED)

# Tests take longer to compile than to run.
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")

# The tests find DuckDB where the command does. A sanitizer's own dlopen() would not search a RUNPATH.
set(CMAKE_BUILD_RPATH "${PROJECT_BINARY_DIR}/bundled")
add_link_options(LINKER:--disable-new-dtags)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC lakefold_base GTest::gmock_main)

# One test program for each layer that has a folder of C++ tests here.
add_custom_target(cxx_tests)
foreach(layer base fold delta sql write connect run)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cc)
  add_executable(${layer}_test ${sources})
  target_link_libraries(${layer}_test PRIVATE lakefold_${layer} test_support)
  add_test(NAME ${layer} COMMAND ${layer}_test --gtest_brief=1 --gtest_filter=-*/Property.*)
  add_dependencies(cxx_tests ${layer}_test)
endforeach()

target_link_libraries(write_test PRIVATE lakefold_audit)
target_link_libraries(run_test PRIVATE lakefold_statements)

# The same simulation for long runs. Unoptimised, the tests' copies of shared templates would slow all of the program.
add_executable(simulation EXCLUDE_FROM_ALL run/simulation_test.cc run/simulated_site.cc ${support_sources})
target_include_directories(simulation PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(simulation PRIVATE -O2)
target_link_libraries(simulation PRIVATE lakefold_run lakefold_statements GTest::gmock_main)

# On its own, so that it runs beside the rest.
add_test(NAME properties COMMAND write_test --gtest_brief=1 --gtest_filter=*/Property.*)

if(LAKEFOLD_SANITIZE)
  add_library(fuzz_driver STATIC fuzz/driver.cc)
  target_include_directories(fuzz_driver PUBLIC "${PROJECT_SOURCE_DIR}")
  target_link_libraries(fuzz_driver PUBLIC lakefold_base)
  add_executable(sql_fuzz fuzz/sql_fuzz.cc)
  target_link_libraries(sql_fuzz PRIVATE fuzz_driver lakefold_sql)
  foreach(format csv json avro debezium dms)
    add_executable(${format}_fuzz fuzz/${format}_fuzz.cc fuzz/text_files.cc)
    target_link_libraries(${format}_fuzz PRIVATE fuzz_driver lakefold_connect)
  endforeach()
  foreach(log binlog pgoutput)
    add_executable(${log}_fuzz fuzz/${log}_fuzz.cc fuzz/recordings.cc)
    target_link_libraries(${log}_fuzz PRIVATE fuzz_driver lakefold_connect)
  endforeach()
  add_executable(pages_fuzz fuzz/pages_fuzz.cc)
  target_link_libraries(pages_fuzz PRIVATE fuzz_driver lakefold_sql lakefold_keyed)
else()
  # ThreadSanitizer cannot share a program with AddressSanitizer, and must see all the code that takes part.
  set(threaded run/scheduler.cc base/threads/thread_pool.cc base/io/context.cc)
  list(TRANSFORM threaded PREPEND "${PROJECT_SOURCE_DIR}/src/lakefold/")
  add_executable(threads_test threads/scheduler_test.cc ${threaded})
  target_include_directories(threads_test PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_compile_options(threads_test PRIVATE -g1 -fsanitize=thread)
  target_link_options(threads_test PRIVATE -fsanitize=thread)
  target_link_libraries(threads_test PRIVATE Arrow::arrow_shared GTest::gtest_main)
  # Its runtime cannot start if the kernel spreads addresses as widely as recent ones do.
  add_test(NAME threads COMMAND setarch --addr-no-randomize $<TARGET_FILE:threads_test> --gtest_brief=1)
endif()
