#pragma once

#include <type_traits>

#include "lakefold/sql/duckdb/functions.h"

namespace lakefold::sql {

// Owns one of the objects of DuckDB's C API, and destroys it with the function that the API has for that.
template <typename Handle, void (*Destroy)(Handle*)>
class Owned {
 public:
  explicit Owned(Handle handle = {}) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(other.handle_) { other.handle_ = {}; }
  // Without a handle nothing is called, since the first call loads DuckDB.
  ~Owned() {
    if constexpr (std::is_pointer_v<Handle>) {
      if (handle_ == nullptr) return;
    }
    Destroy(&handle_);
  }

  Handle get() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  Handle handle_;
};

using Connection = Owned<duckdb_connection, duckdb_disconnect>;
using LogicalType = Owned<duckdb_logical_type, duckdb_destroy_logical_type>;

}  // namespace lakefold::sql
