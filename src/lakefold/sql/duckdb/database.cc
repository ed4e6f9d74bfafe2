#include "lakefold/sql/duckdb/database.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "lakefold/base/text.h"
#include "lakefold/sql/duckdb/arrow_bridge.h"
#include "lakefold/sql/duckdb/scan_function.h"
#include "lakefold/sql/duckdb/spill_folder.h"
#include "lakefold/sql/duckdb/vector.h"
#include "lakefold/sql/functions/user_function.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

constexpr std::string_view kErrorMark = "lakefold error ";
constexpr size_t kErrorsKept = 4096;

void RunKernel(const Kernel& kernel, duckdb_data_chunk input, duckdb_vector output) {
  ValueList args;
  std::vector<std::pair<size_t, Vector>> passed;
  for (const Kernel::Input& argument : kernel.inputs) {
    if (!argument.constant)
      passed.emplace_back(args.size(),
                          Vector(duckdb_data_chunk_get_vector(input, passed.size() + 1), argument.type));
    args.push_back(argument.constant.value_or(Value()));
  }
  Vector result(output, kernel.output);
  for (size_t row = 0, rows = duckdb_data_chunk_get_size(input); row < rows; ++row) {
    for (const auto& [position, vector] : passed) vector.Read(row, args[position]);
    result.Write(row, kernel.Call(args));
  }
}

void RunUserFunction(const Kernel& kernel, duckdb_data_chunk input, duckdb_vector output) {
  const size_t rows = duckdb_data_chunk_get_size(input);
  arrow::FieldVector fields;
  std::vector<ArrayPtr> columns;
  for (const Kernel::Input& argument : kernel.inputs) {
    ArrayGatherer gatherer(argument.type);
    gatherer.Append(Vector(duckdb_data_chunk_get_vector(input, columns.size() + 1), argument.type), 0, rows);
    fields.push_back(arrow::field(fmt::format("_{}", columns.size()), ToArrow(argument.type)));
    columns.push_back(std::move(gatherer).Finish());
  }
  const ArrayPtr values = kernel.user_function->call(
      arrow::RecordBatch::Make(arrow::schema(fields), static_cast<int64_t>(rows), std::move(columns)));
  Require(std::cmp_equal(values->length(), rows) && values->type()->Equals(kernel.user_function->result),
          "a function gives a value of its type for each row");
  Vector result(output, kernel.output);
  CopyToVector(*values->data(), 0, values->length(), result);
}

// The first argument is the kernel's address.
void OnKernelCall(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  if (duckdb_data_chunk_get_size(input) == 0) return;
  const Kernel& kernel =
      **static_cast<const Kernel**>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(input, 0)));
  try {
    (kernel.user_function ? RunUserFunction : RunKernel)(kernel, input, output);
  } catch (...) {
    const Error error = CurrentError();
    auto* const database = static_cast<Database*>(duckdb_scalar_function_get_extra_info(info));
    duckdb_scalar_function_set_error(
        info, database->Remember(kernel.user_function && error.span().file ? error : error.At(kernel.span))
                  .c_str());
  }
}

}  // namespace

void Database::Open() {
  Owned<duckdb_config, duckdb_destroy_config> config;
  Require(duckdb_create_config(config.address()) == DuckDBSuccess, "DuckDB can be configured");
  const std::pair<const char*, std::string> settings[] = {
      {"threads", std::to_string(context_.threads)},
      // DuckDB gets a third of the memory, as sorting and writing the rows take the rest at the same time.
      {"memory_limit", fmt::format("{}B", context_.memory_limit_bytes / 3)},
      {"temp_directory", ChooseSpillFolder(context_)},
      {"max_expression_depth", "100000"},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
  };
  for (const auto& [name, value] : settings) {
    Require(duckdb_set_config(config.get(), name, value.c_str()) == DuckDBSuccess, "DuckDB has each setting");
  }
  char* message = nullptr;
  if (duckdb_open_ext(nullptr, database_.address(), config.get(), &message) != DuckDBSuccess) {
    const std::unique_ptr<char, decltype(&duckdb_free)> owner(message, duckdb_free);
    throw Explain(message).While("starting DuckDB");
  }
}

Connection Database::Connect(const Plan& plan) {
  const std::scoped_lock lock(mutex_);
  const bool first = database_.get() == nullptr;
  if (first) Open();
  Connection connection;
  Require(duckdb_connect(database_.get(), connection.address()) == DuckDBSuccess,
          "DuckDB takes a connection");
  if (first) AddScanFunction(connection.get());
  for (const auto& [name, runner] : plan.runners) {
    if (runners_.insert(name).second) AddRunner(name, runner, connection.get());
  }
  return connection;
}

std::shared_ptr<void> Database::Watch(const Connection& connection) {
  const std::scoped_lock lock(mutex_);
  watched_.insert(connection.get());
  return {nullptr, [this, handle = connection.get()](void*) {
            const std::scoped_lock leaving(mutex_);
            watched_.erase(handle);
          }};
}

void Database::Interrupt(bool is_interrupted) {
  is_interrupted_ = is_interrupted;
  const std::scoped_lock lock(mutex_);
  if (is_interrupted) std::ranges::for_each(watched_, duckdb_interrupt);
}

void Database::AddRunner(const std::string& name, const KernelRunner& runner, duckdb_connection connection) {
  const Owned<duckdb_scalar_function, duckdb_destroy_scalar_function> function(
      duckdb_create_scalar_function());
  duckdb_scalar_function_set_name(function.get(), name.c_str());
  duckdb_scalar_function_set_varargs(function.get(),
                                     LogicalType(duckdb_create_logical_type(DUCKDB_TYPE_ANY)).get());
  duckdb_scalar_function_set_return_type(function.get(), MakeLogicalType(runner.output).get());
  duckdb_scalar_function_set_special_handling(function.get());
  if (runner.is_volatile) duckdb_scalar_function_set_volatile(function.get());
  duckdb_scalar_function_set_extra_info(function.get(), this, nullptr);
  duckdb_scalar_function_set_function(function.get(), OnKernelCall);
  Require(duckdb_register_scalar_function(connection, function.get()) == DuckDBSuccess,
          "DuckDB takes a function");
}

std::string Database::Remember(Error error) {
  const std::scoped_lock lock(errors_mutex_);
  recent_errors_.push_front(std::move(error));
  if (recent_errors_.size() > kErrorsKept) recent_errors_.pop_back();
  return fmt::format("{}{}", kErrorMark, ++error_count_);
}

Error Database::Explain(std::string_view message) {
  message = message.substr(0, message.find('\n'));  // Later lines quote the generated SQL.
  if (const auto parts = Split(message, " Error: "); parts.size() > 1) {
    message = parts.back();
    if (parts[0] == "Out of Memory")
      return Error(kLimitExceeded, "the query needs more memory than it may use")
          .Help("raise --memory-limit");
    if (message.starts_with("Overflow in HUGEINT addition"))
      return {kArithmeticOverflow, "overflow: a sum has more than 38 digits"};
    if (parts[0] == "Out of Range") return Error(kArithmeticOverflow, std::string(message)).Note(kAnsiNote);
    if (parts[0] == "IO") return {kIoError, std::string(message)};
  }
  if (message.starts_with("More than one row returned"))
    return {kQueryFailed, "a subquery that is used as a value gave more than one row"};
  if (Consume(message, kErrorMark)) {
    const std::scoped_lock lock(errors_mutex_);
    return recent_errors_.at(error_count_ - ParseInteger(ConsumeDigits(message)).value_or(0));
  }
  return {kQueryFailed, fmt::format("the query cannot be run: {}", message)};
}

}  // namespace lakefold::sql
