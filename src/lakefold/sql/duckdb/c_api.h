#pragma once

#include <cstdint>

// The part of DuckDB's stable C API that is in use, as its packages hold no header.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

using duckdb_bind_info = struct DuckdbBindInfo*;
using duckdb_config = struct DuckdbConfig*;
using duckdb_connection = struct DuckdbConnection*;
using duckdb_data_chunk = struct DuckdbDataChunk*;
using duckdb_database = struct DuckdbDatabase*;
using duckdb_function_info = struct DuckdbFunctionInfo*;
using duckdb_init_info = struct DuckdbInitInfo*;
using duckdb_logical_type = struct DuckdbLogicalType*;
using duckdb_prepared_statement = struct DuckdbPreparedStatement*;
using duckdb_scalar_function = struct DuckdbScalarFunction*;
using duckdb_table_function = struct DuckdbTableFunction*;
using duckdb_value = struct DuckdbValue*;
using duckdb_vector = struct DuckdbVector*;
using duckdb_delete_callback = void (*)(void*);

enum duckdb_state { kDuckdbSuccess = 0, kDuckdbError = 1 };

enum duckdb_type {
  kDuckdbBoolean = 1,
  kDuckdbTinyint = 2,
  kDuckdbSmallint = 3,
  kDuckdbInteger = 4,
  kDuckdbBigint = 5,
  kDuckdbFloat = 10,
  kDuckdbDouble = 11,
  kDuckdbVarchar = 17,
  kDuckdbBlob = 18,
  kDuckdbAny = 34,
};

struct duckdb_result {
  uint64_t deprecated[5];
  void* internal_data;
};

// Up to 12 bytes follow the length; the pointer is that of a longer string.
struct duckdb_string_t {
  uint32_t length;
  char prefix[4];
  const char* pointer;
};

struct duckdb_list_entry {
  uint64_t offset;
  uint64_t length;
};

void duckdb_free(void* memory);
duckdb_state duckdb_create_config(duckdb_config* config);
duckdb_state duckdb_set_config(duckdb_config config, const char* name, const char* option);
void duckdb_destroy_config(duckdb_config* config);
duckdb_state duckdb_open_ext(const char* path, duckdb_database* database, duckdb_config config, char** error);
void duckdb_close(duckdb_database* database);
duckdb_state duckdb_connect(duckdb_database database, duckdb_connection* connection);
void duckdb_disconnect(duckdb_connection* connection);

duckdb_state duckdb_prepare(duckdb_connection connection, const char* query,
                            duckdb_prepared_statement* statement);
const char* duckdb_prepare_error(duckdb_prepared_statement statement);
void duckdb_destroy_prepare(duckdb_prepared_statement* statement);
duckdb_state duckdb_execute_prepared_streaming(duckdb_prepared_statement statement, duckdb_result* result);
const char* duckdb_result_error(duckdb_result* result);
duckdb_data_chunk duckdb_fetch_chunk(duckdb_result result);
void duckdb_destroy_result(duckdb_result* result);

duckdb_logical_type duckdb_create_logical_type(duckdb_type type);
duckdb_logical_type duckdb_create_decimal_type(uint8_t width, uint8_t scale);
duckdb_logical_type duckdb_create_list_type(duckdb_logical_type element);
duckdb_logical_type duckdb_create_struct_type(duckdb_logical_type* types, const char** names, uint64_t count);
void duckdb_destroy_logical_type(duckdb_logical_type* type);
int64_t duckdb_get_int64(duckdb_value value);
void duckdb_destroy_value(duckdb_value* value);

uint64_t duckdb_vector_size();
uint64_t duckdb_data_chunk_get_size(duckdb_data_chunk chunk);
void duckdb_data_chunk_set_size(duckdb_data_chunk chunk, uint64_t size);
duckdb_vector duckdb_data_chunk_get_vector(duckdb_data_chunk chunk, uint64_t column);
void duckdb_destroy_data_chunk(duckdb_data_chunk* chunk);
void* duckdb_vector_get_data(duckdb_vector vector);
uint64_t* duckdb_vector_get_validity(duckdb_vector vector);
void duckdb_vector_ensure_validity_writable(duckdb_vector vector);
void duckdb_unsafe_vector_assign_string_element_len(duckdb_vector vector, uint64_t row, const char* text,
                                                    uint64_t length);
duckdb_vector duckdb_list_vector_get_child(duckdb_vector vector);
uint64_t duckdb_list_vector_get_size(duckdb_vector vector);
duckdb_state duckdb_list_vector_set_size(duckdb_vector vector, uint64_t size);
duckdb_state duckdb_list_vector_reserve(duckdb_vector vector, uint64_t capacity);
duckdb_vector duckdb_struct_vector_get_child(duckdb_vector vector, uint64_t field);

duckdb_scalar_function duckdb_create_scalar_function();
void duckdb_destroy_scalar_function(duckdb_scalar_function* function);
void duckdb_scalar_function_set_name(duckdb_scalar_function function, const char* name);
void duckdb_scalar_function_set_varargs(duckdb_scalar_function function, duckdb_logical_type type);
void duckdb_scalar_function_set_special_handling(duckdb_scalar_function function);
void duckdb_scalar_function_set_volatile(duckdb_scalar_function function);
void duckdb_scalar_function_set_return_type(duckdb_scalar_function function, duckdb_logical_type type);
void duckdb_scalar_function_set_extra_info(duckdb_scalar_function function, void* info,
                                           duckdb_delete_callback destroy);
void duckdb_scalar_function_set_function(duckdb_scalar_function function,
                                         void (*run)(duckdb_function_info, duckdb_data_chunk, duckdb_vector));
duckdb_state duckdb_register_scalar_function(duckdb_connection connection, duckdb_scalar_function function);
void* duckdb_scalar_function_get_extra_info(duckdb_function_info info);
void duckdb_scalar_function_set_error(duckdb_function_info info, const char* error);

duckdb_table_function duckdb_create_table_function();
void duckdb_destroy_table_function(duckdb_table_function* function);
void duckdb_table_function_set_name(duckdb_table_function function, const char* name);
void duckdb_table_function_add_parameter(duckdb_table_function function, duckdb_logical_type type);
void duckdb_table_function_set_bind(duckdb_table_function function, void (*bind)(duckdb_bind_info));
void duckdb_table_function_set_init(duckdb_table_function function, void (*init)(duckdb_init_info));
void duckdb_table_function_set_function(duckdb_table_function function,
                                        void (*run)(duckdb_function_info, duckdb_data_chunk));
void duckdb_table_function_supports_projection_pushdown(duckdb_table_function function, bool supports);
duckdb_state duckdb_register_table_function(duckdb_connection connection, duckdb_table_function function);
duckdb_value duckdb_bind_get_parameter(duckdb_bind_info info, uint64_t index);
void duckdb_bind_add_result_column(duckdb_bind_info info, const char* name, duckdb_logical_type type);
void duckdb_bind_set_bind_data(duckdb_bind_info info, void* data, duckdb_delete_callback destroy);
void duckdb_bind_set_cardinality(duckdb_bind_info info, uint64_t rows, bool is_exact);
void* duckdb_init_get_bind_data(duckdb_init_info info);
uint64_t duckdb_init_get_column_count(duckdb_init_info info);
uint64_t duckdb_init_get_column_index(duckdb_init_info info, uint64_t position);
void duckdb_init_set_init_data(duckdb_init_info info, void* data, duckdb_delete_callback destroy);
void* duckdb_function_get_init_data(duckdb_function_info info);
void duckdb_function_set_error(duckdb_function_info info, const char* error);
}
// NOLINTEND(readability-identifier-naming)

namespace lakefold::sql {

// Owns one of DuckDB's objects.
template <typename Handle, void (*Destroy)(Handle*)>
class Owned {
 public:
  explicit Owned(Handle handle = {}) : handle_(handle) {}
  Owned(Owned&& other) noexcept : handle_(other.handle_) { other.handle_ = {}; }
  ~Owned() { Destroy(&handle_); }

  Handle get() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  Handle handle_;
};

using Connection = Owned<duckdb_connection, duckdb_disconnect>;
using LogicalType = Owned<duckdb_logical_type, duckdb_destroy_logical_type>;

}  // namespace lakefold::sql
