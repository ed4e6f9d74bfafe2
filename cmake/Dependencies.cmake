# Arrow and DuckDB are the pinned copies that `make` puts in LAKEFOLD_DEPS. The other libraries are the system's.
set(LAKEFOLD_DEPS "${PROJECT_SOURCE_DIR}/build/deps" CACHE PATH "Where `make` puts pinned libraries")

# Declares a shared library that `cmake --install` ships beside the command.
function(lakefold_bundle target file)
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${file}")
  install(FILES "${file}" DESTINATION lib/lakefold)
  cmake_path(GET file FILENAME name)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/bundled")
  file(CREATE_LINK "${file}" "${PROJECT_BINARY_DIR}/bundled/${name}" SYMBOLIC)
endfunction()

# Apache's wheel holds Arrow's C++ headers and libraries, which need no Python at run time.
file(GLOB wheel "${LAKEFOLD_DEPS}/venv/lib/python*/site-packages/pyarrow")
file(GLOB arrow_library "${wheel}/libarrow.so.*")
file(GLOB parquet_library "${wheel}/libparquet.so.*")
if(NOT arrow_library)
  message(FATAL_ERROR "Arrow C++ was not found: run `make libraries`")
endif()
lakefold_bundle(Arrow::arrow_shared "${arrow_library}")
lakefold_bundle(Parquet::parquet_shared "${parquet_library}")
target_include_directories(Arrow::arrow_shared INTERFACE "${wheel}/include")
foreach(store azure gcs s3)
  file(GLOB store_library "${wheel}/libarrow_${store}.so.*")
  lakefold_bundle(arrow_${store} "${store_library}")
endforeach()
file(GLOB arrow_licenses "${wheel}-*.dist-info/licenses/*")
install(FILES ${arrow_licenses} DESTINATION share/lakefold/licenses/arrow)

if(NOT EXISTS "${LAKEFOLD_DEPS}/lib/libduckdb.so" OR NOT EXISTS "${LAKEFOLD_DEPS}/include/duckdb.h")
  message(FATAL_ERROR "DuckDB was not found: run `make libraries`")
endif()
lakefold_bundle(duckdb "${LAKEFOLD_DEPS}/lib/libduckdb.so")
set(DUCKDB_LIBRARY "${LAKEFOLD_DEPS}/lib/libduckdb.so")
install(FILES cmake/duckdb-license.txt DESTINATION share/lakefold/licenses RENAME duckdb.txt)

find_library(ARCHIVE_LIBRARY archive REQUIRED)
find_library(CRYPTO_LIBRARY crypto REQUIRED)
find_library(CURL_LIBRARY curl REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)
find_library(EDIT_LIBRARY edit REQUIRED)
find_library(EXPAT_LIBRARY expat REQUIRED)
find_library(MICROHTTPD_LIBRARY microhttpd REQUIRED)
find_library(MARIADB_LIBRARY mariadb REQUIRED)
find_path(MARIADB_INCLUDE_DIR mariadb_com.h PATH_SUFFIXES mariadb mysql REQUIRED)
# The library loads these when a server asks for such a login.
cmake_path(GET MARIADB_LIBRARY PARENT_PATH mariadb_folder)
foreach(login caching_sha2_password client_ed25519 sha256_password)
  install(FILES "${mariadb_folder}/libmariadb3/plugin/${login}.so" DESTINATION lib/lakefold OPTIONAL)
endforeach()
find_library(ODBC_LIBRARY odbc REQUIRED)
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(PQ_LIBRARY pq REQUIRED)
find_path(PQ_INCLUDE_DIR libpq-fe.h PATH_SUFFIXES postgresql REQUIRED)
find_library(RDKAFKA_LIBRARY rdkafka REQUIRED)
find_library(ROARING_LIBRARY roaring REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS i18n uc)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)

# These are loaded at their first use (base/io/late_library.h), by the names that linking would have recorded.
foreach(library ARCHIVE CURL DUCKDB EDIT MARIADB MICROHTTPD ODBC PQ RDKAFKA)
  execute_process(COMMAND "${CMAKE_OBJDUMP}" -p "${${library}_LIBRARY}" OUTPUT_VARIABLE headers COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "SONAME +([^\n]+)" soname "${headers}")
  add_compile_definitions(LAKEFOLD_${library}_LIBRARY="${CMAKE_MATCH_1}")
  list(APPEND LATE_LIBRARIES "${${library}_LIBRARY}")
endforeach()

# Arrow's Parquet library exports a simdjson of another version, whose objects have another layout. The one whose
# headers we compile with must come first, or the linker takes that one instead.
add_link_options("LINKER:--push-state,--no-as-needed,$<TARGET_FILE:simdjson::simdjson>,--pop-state")

# It also exports most of an OpenSSL of its own. Unless the system's libcrypto comes before it, a library that is
# loaded later mixes the two, and crashes at its first TLS connection.
add_link_options("LINKER:--push-state,--no-as-needed,${CRYPTO_LIBRARY},--pop-state")
