#include "tests/run/simulated_site.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "lakefold/base/json_text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/delta/change_feed.h"
#include "lakefold/delta/scan.h"
#include "lakefold/statements/erase/erase.h"
#include "lakefold/statements/session.h"
#include "tests/run/recording_listener.h"

namespace lakefold::test {
namespace {

constexpr int64_t kFirstTimeUs = 1'800'000'000'000'000;
constexpr int64_t kTickUs = 1'000;

std::vector<Json> ObjectsOf(const Stream& rows) {
  const BatchPtr batch = Collect(rows);
  std::vector<Json> objects(batch->num_rows(), Json::object());
  for (int column = 0; column < batch->num_columns(); ++column) {
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      if (batch->column(column)->IsNull(row)) continue;
      std::string text;
      AppendJson(*batch->column(column), row, text);
      objects[row][batch->column_name(column)] = Json::parse(text);
    }
  }
  return objects;
}

}  // namespace

class SimulatedSite::Switch final : public Storage {
 public:
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& path) override {
    return to->Open(path);
  }
  std::optional<FileInfo> Stat(const std::string& path) override { return to->Stat(path); }
  std::vector<FileInfo> List(const std::string& folder) override { return to->List(folder); }
  std::shared_ptr<arrow::io::OutputStream> Create(const std::string& path) override {
    return to->Create(path);
  }
  bool PutIfAbsent(const std::string& path, std::string_view bytes) override {
    return to->PutIfAbsent(path, bytes);
  }
  void Replace(const std::string& path, std::string_view bytes) override { to->Replace(path, bytes); }
  void Remove(const std::string& path) override { to->Remove(path); }
  std::shared_ptr<void> Lock(const std::string& folder) override { return to->Lock(folder); }

  Storage* to = nullptr;
};

SimulatedSite::SimulatedSite() : storage_(std::make_unique<Switch>()) {
  sandbox_.context.storage = storage_.get();
  sandbox_.context.now_us = [this] { return now_us_ += kTickUs; };
  sandbox_.context.UseThreads(1);
  workspace_ = std::make_unique<Workspace>(sandbox_.context, "/warehouse", Mounts());
}

SimulatedSite::~SimulatedSite() = default;

void SimulatedSite::Reset(int64_t memory_limit_bytes) {
  now_us_ = kFirstTimeUs;
  disk_ = std::make_unique<MemoryStorage>(sandbox_.context.now_us);
  storage_->to = disk_.get();
  sandbox_.context.memory_limit_bytes = memory_limit_bytes;
}

void SimulatedSite::Run(const std::string& pipeline, const RunOptions& options) {
  const Project project{.name = "shop",
                        .files = {std::make_shared<SourceFile>(SourceFile{"shop.sql", pipeline})}};
  RecordingListener listener;
  if (!RunProject(*workspace_, project, options, listener)) throw Error(listener.errors.at(0));
}

void SimulatedSite::Sql(const std::string& statements) {
  ScriptState state({}, {});
  RunStatements(*workspace_, sql::MakeSource("statement", statements), state,
                {[](const Stream& rows) { Collect(rows); }, [](const Error& /*warning*/) {}});
}

void SimulatedSite::Erase(const std::string& table, int key) try {
  const ErasureReport report =
      lakefold::Erase(*workspace_, {}, Namespace().Parse(table), std::vector{std::to_string(key)});
  if (!report.gaps.empty()) throw Error(report.gaps.front());
} catch (const Error& error) {
  if (error.code() != kInvalidKey) throw;
}

bool SimulatedSite::Survives(const Kill& kill, const std::function<void()>& commands) {
  PowerCutStorage unsynced(*disk_);
  FailingStorage failing(unsynced, kill.loss ? Fault::kPowerCut : Fault::kCrash, kill.healthy_operations);
  storage_->to = &failing;
  std::optional<Error> error;
  try {
    commands();
  } catch (...) {
    error = CurrentError();
  }
  storage_->to = disk_.get();
  if (error && (!failing.has_failed() || error->code() == kInternal)) throw Error(*error);
  if (kill.loss && failing.has_failed()) unsynced.CutPower(*kill.loss);
  return !failing.has_failed();
}

std::optional<delta::Snapshot> SimulatedSite::Load(const std::string& table) const {
  return delta::Snapshot::Load(sandbox_.context, "/warehouse/main/default/" + table);
}

JsonRows SimulatedSite::Rows(const std::string& table) const {
  const std::optional<delta::Snapshot> snapshot = Load(table);
  const std::vector<Json> rows = snapshot ? ObjectsOf(delta::Scan(*snapshot)) : std::vector<Json>();
  return {rows.begin(), rows.end()};
}

JsonRows SimulatedSite::RowsByChangeFeed(const std::string& table, int64_t version, JsonRows rows) const {
  const delta::Snapshot snapshot = Load(table).value();
  if (version == snapshot.version()) return rows;
  const delta::ChangeFeed feed(snapshot, version + 1);
  for (Json row : ObjectsOf(feed.Read())) {
    const bool is_removal = delta::IsRemoval(row["_change_type"].get<std::string>());
    for (const char* column : {"_change_type", "_commit_version", "_commit_timestamp"}) row.erase(column);
    Require(!is_removal || rows.contains(row), "the change feed removes only rows that the table had");
    is_removal ? static_cast<void>(rows.erase(rows.find(row))) : static_cast<void>(rows.insert(row));
  }
  return rows;
}

}  // namespace lakefold::test
