# An installed copy of each library is taken where there is one; `make` puts the rest in LAKEFOLD_DEPS.
set(LAKEFOLD_DEPS "${PROJECT_SOURCE_DIR}/build/deps" CACHE PATH "Where `make` puts pinned libraries")

# Declares a shared library that `cmake --install` ships beside the command.
function(lakefold_bundle target file)
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${file}")
  install(FILES "${file}" DESTINATION lib/lakefold)
endfunction()

find_package(Parquet 27 CONFIG QUIET)
if(NOT Parquet_FOUND)
  # Apache's wheel holds the C++ headers and libraries, which need no Python at run time.
  file(GLOB wheel "${LAKEFOLD_DEPS}/venv/lib/python*/site-packages/pyarrow")
  file(GLOB arrow_library "${wheel}/libarrow.so.*")
  file(GLOB parquet_library "${wheel}/libparquet.so.*")
  if(NOT arrow_library)
    message(FATAL_ERROR "Arrow C++ was not found: run `make libraries`")
  endif()
  lakefold_bundle(Arrow::arrow_shared "${arrow_library}")
  lakefold_bundle(Parquet::parquet_shared "${parquet_library}")
  target_include_directories(Arrow::arrow_shared INTERFACE "${wheel}/include")
endif()

find_library(DUCKDB_LIBRARY duckdb HINTS "${LAKEFOLD_DEPS}/lib" REQUIRED)
lakefold_bundle(duckdb "${DUCKDB_LIBRARY}")

find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
find_library(ROARING_LIBRARY roaring REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(ICU REQUIRED COMPONENTS i18n uc)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
