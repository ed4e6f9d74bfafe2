#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "lakefold/sql/duckdb/handles.h"
#include "lakefold/sql/plan/plan.h"

namespace lakefold::sql {

// A Database is one DuckDB in memory, started by the first connection. Its only files are spill files.
class Database {
 public:
  explicit Database(Context context) : context_(std::move(context)) {}

  // Returns a connection on which the kernels of `plan` can be called.
  Connection Connect(const Plan& plan);

  // Has Interrupt() reach the connection for as long as the result lives.
  [[nodiscard]] std::shared_ptr<void> Watch(const Connection& connection);
  // See Engine::Interrupt().
  void Interrupt(bool is_interrupted);
  bool is_interrupted() const { return is_interrupted_; }

  // Keeps a callback's Error and returns a text that stands for it, since DuckDB passes on only text.
  std::string Remember(Error error);
  // Returns the Error that one of DuckDB's messages stands for, or else a new one in the user's terms.
  Error Explain(std::string_view message);

 private:
  void Open();
  void AddRunner(const std::string& name, const KernelRunner& runner, duckdb_connection connection);

  Context context_;
  std::mutex mutex_;
  std::set<std::string> runners_;
  std::set<duckdb_connection> watched_;
  std::atomic<bool> is_interrupted_ = false;
  std::mutex errors_mutex_;
  std::deque<Error> recent_errors_;
  int64_t error_count_ = 0;
  Owned<duckdb_database, duckdb_close> database_;
};

}  // namespace lakefold::sql
