cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a release build")
project(lakefold VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the C++ tests" ON)
option(LAKEFOLD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the time of compiling a file goes into the same few libraries' templates, so large units build much faster.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 48)
find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
endif()

# GCC 12's -Wrestrict misfires inside std::string (GCC bug 105329).
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(LAKEFOLD_SANITIZE)
  add_compile_options(-g1 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Dependencies.cmake)

# A layer is a folder of src/lakefold, and may use only the layers that it links, which tests/test_layers.py checks.
function(lakefold_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "src/lakefold/${name}/*.cc")
  list(FILTER sources EXCLUDE REGEX "/(main|plugin)\\.cc$")
  add_library(lakefold_${name} STATIC ${sources})
  target_include_directories(lakefold_${name} PUBLIC src)
  target_link_libraries(lakefold_${name} PUBLIC ${ARGN})
endfunction()

lakefold_layer(base Arrow::arrow_shared Parquet::parquet_shared ${CMAKE_DL_LIBS} "${EXPAT_LIBRARY}" fmt::fmt nlohmann_json::nlohmann_json Threads::Threads "${XXHASH_LIBRARY}")
lakefold_layer(cloud lakefold_base "${CRYPTO_LIBRARY}")
lakefold_layer(fold lakefold_base)
lakefold_layer(delta lakefold_base "${DEFLATE_LIBRARY}" ICU::i18n ICU::uc "${ROARING_LIBRARY}" simdjson::simdjson)
lakefold_layer(sql lakefold_base "${CRYPTO_LIBRARY}" "${DEFLATE_LIBRARY}" ICU::i18n ICU::uc "${PCRE2_LIBRARY}")
target_include_directories(lakefold_sql SYSTEM PUBLIC "${LAKEFOLD_DEPS}/include")
lakefold_layer(formats lakefold_delta lakefold_sql)
lakefold_layer(changes lakefold_formats)
lakefold_layer(connect lakefold_changes)
set_source_files_properties(src/lakefold/connect/postgres/connection.cc PROPERTIES
  INCLUDE_DIRECTORIES "${PQ_INCLUDE_DIR}" SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(src/lakefold/connect/mysql/connection.cc PROPERTIES
  INCLUDE_DIRECTORIES "${MARIADB_INCLUDE_DIR}" SKIP_UNITY_BUILD_INCLUSION ON)
lakefold_layer(keyed lakefold_fold lakefold_delta)
lakefold_layer(iceberg lakefold_delta)
lakefold_layer(table lakefold_keyed lakefold_iceberg)
lakefold_layer(write lakefold_table)
lakefold_layer(audit lakefold_write)
lakefold_layer(external lakefold_cloud lakefold_iceberg)
lakefold_layer(catalog lakefold_external lakefold_sql lakefold_table)
lakefold_layer(graph lakefold_catalog lakefold_connect yaml-cpp)
lakefold_layer(query lakefold_graph lakefold_audit)
lakefold_layer(mirror lakefold_query)
lakefold_layer(run lakefold_mirror)
lakefold_layer(statements lakefold_mirror)
lakefold_layer(hosts lakefold_run lakefold_statements)
lakefold_layer(cli lakefold_hosts CLI11::CLI11)

# These layers do their work once for a table or a batch, not for each row, so optimising them fully only slows the build.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  foreach(layer audit catalog external graph iceberg mirror run statements cli)
    target_compile_options(lakefold_${layer} PRIVATE -O1)
  endforeach()
  # These have the loops over a batch's values, which only -O3 gives vector instructions.
  foreach(layer delta fold keyed)
    target_compile_options(lakefold_${layer} PRIVATE -O3)
  endforeach()
endif()

# Loaded at the first URL, from the command's search path.
add_library(lakefold_stores MODULE src/lakefold/cloud/plugin.cc)
target_include_directories(lakefold_stores PRIVATE src)
target_link_libraries(lakefold_stores PRIVATE Arrow::arrow_shared arrow_azure arrow_gcs arrow_s3)
set_target_properties(lakefold_stores PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY bundled BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
install(TARGETS lakefold_stores DESTINATION lib/lakefold)

# This is never loaded. It depends on the libraries that are loaded at their first use, so that packaging finds them.
file(CONFIGURE OUTPUT late.cc CONTENT "")
add_library(lakefold_late MODULE "${PROJECT_BINARY_DIR}/late.cc")
target_link_libraries(lakefold_late PRIVATE -Wl,--no-as-needed ${LATE_LIBRARIES})
set_target_properties(lakefold_late PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY bundled BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN" UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
install(TARGETS lakefold_late DESTINATION lib/lakefold)

add_executable(lakefold src/lakefold/cli/main.cc)
target_link_libraries(lakefold PRIVATE lakefold_cli)
add_dependencies(lakefold lakefold_late lakefold_stores)
set_source_files_properties(src/lakefold/base/release.cc PROPERTIES COMPILE_DEFINITIONS LAKEFOLD_VERSION="${PROJECT_VERSION}")
# One search path serves both places. CMake pads one that it will rewrite with empty entries, and the loader
# takes those for the working directory.
set_target_properties(lakefold PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/bundled;$ORIGIN/../lib/lakefold")
# As an RPATH, unlike a RUNPATH, it also serves the libraries' own dependencies, and LD_LIBRARY_PATH cannot override it.
target_link_options(lakefold PRIVATE LINKER:--disable-new-dtags)
install(TARGETS lakefold)
# The command looks for the package that runs Python pipelines in these two places.
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python" "${PROJECT_BINARY_DIR}/python" SYMBOLIC)
install(DIRECTORY python DESTINATION lib/lakefold PATTERN __pycache__ EXCLUDE)
install(DIRECTORY examples DESTINATION share/lakefold USE_SOURCE_PERMISSIONS PATTERN warehouse EXCLUDE)
install(FILES LICENSE DESTINATION share/lakefold)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
