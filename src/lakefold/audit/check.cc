#include "lakefold/audit/check.h"

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "lakefold/base/text.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/protocol/paths.h"
#include "lakefold/delta/scan.h"
#include "lakefold/fold/audit.h"
#include "lakefold/fold/order/sort_keys.h"
#include "lakefold/iceberg/follow.h"
#include "lakefold/table/errors.h"
#include "lakefold/write/slices/compaction.h"
#include "lakefold/write/slices/slice_runner.h"

namespace lakefold {
namespace {

void CheckNoGapInLog(const delta::Snapshot& snapshot) {
  const auto commits = snapshot.log().List().commits;
  if (commits.empty() || commits.rbegin()->first <= snapshot.version()) return;
  if (snapshot.log().HasVersion(snapshot.version() + 1)) return;  // Another engine has just committed.
  throw Error(delta::kDamagedTable,
              fmt::format("{} is missing, but the log goes on to version {}",
                          snapshot.log().CommitPath(snapshot.version() + 1), commits.rbegin()->first));
}

void CheckIcebergIsWhole(const delta::Snapshot& snapshot) {
  if (const std::vector<std::string> missing = iceberg::MissingParts(snapshot); !missing.empty())
    throw Error(
        kDamagedState,
        fmt::format("{} is missing; remove its folder, and the next run makes the Iceberg metadata anew",
                    missing.front()));
}

void CheckManifestIsOfThisLog(const TableState& table) {
  const Manifest& manifest = table.manifest();
  if (!manifest.id || manifest.table_version <= table.snapshot()->version()) return;
  throw Error(kDamagedState, fmt::format("{} is of version {}, which the log does not have",
                                         Manifest::FileName(*manifest.id), manifest.table_version));
}

void CheckFileSize(Storage& storage, const std::string& path, int64_t size_bytes) {
  const auto found = storage.Stat(path);
  if (!found) throw Error(kFileNotFound, "the file is missing");
  if (found->size_bytes == size_bytes) return;
  throw Error(kInvalidData, fmt::format("it has {}, but was written with {}",
                                        CountOf(found->size_bytes, "byte"), WithCommas(size_bytes)));
}

int64_t CountValidRows(const Stream& records) {
  int64_t rows = 0;
  while (const BatchPtr batch = records.next()) {
    Check(batch->ValidateFull());
    rows += batch->num_rows();
  }
  return rows;
}

// Passes on the records of a file, and throws at one that is not where the file's order says.
Stream InKeyOrder(Stream records, const std::vector<int>& keys, const KeyOrder& order) {
  const SchemaPtr schema = records.schema;
  return Transform(std::move(records), schema,
                   [&keys, &order, latest = order.first_key](const BatchPtr& batch) mutable {
                     const fold::SortKeys encoded(*batch, keys);
                     for (int32_t row = 0; row < encoded.size(); ++row) {
                       if (encoded[row] < latest || encoded[row] > order.last_key)
                         throw Error(kDamagedState, "its keys are not in the order that was recorded");
                       latest = encoded[row];
                     }
                     return batch;
                   });
}

class TableChecker {
 public:
  explicit TableChecker(const Context& context) : context_(context) {}

  TableCheck Run(const TableDefinition& definition) && {
    Attempt([&] {
      const Table table(context_, definition);
      if (table.snapshot() == nullptr)
        throw Error(delta::kDamagedTable,
                    fmt::format("{} has no first commit: its log was removed, or its first run was killed",
                                definition.path));
      Attempt([&] { CheckNoGapInLog(*table.snapshot()); });
      Attempt([&] { CheckIcebergIsWhole(*table.snapshot()); });
      bool is_target = false;
      Attempt([&] {
        CheckManifestIsOfThisLog(table);
        for (const auto& flow : table.manifest().flows) {
          Attempt([&] { table.Seen(flow.first); });
          for (const std::string& path : flow.second.RowFiles(flow.first))
            CheckFlowFile(JoinPath(definition.path, path));
        }
        is_target = table.manifest().cdc.has_value();
      });
      is_target ? CheckTarget(table) : CheckPlainFiles(*table.snapshot());
    });
    std::ranges::sort(result_.damage, {}, &Error::message);
    return std::move(result_);
  }

 private:
  // Runs `step`, and notes its failure as damage, so that the check goes on.
  void Attempt(const std::function<void()>& step) {
    try {
      step();
    } catch (...) {
      Report(CurrentError());
    }
  }

  void Report(Error damage) {
    const std::scoped_lock lock(mutex_);
    result_.damage.push_back(std::move(damage));
  }

  void CheckPlainFiles(const delta::Snapshot& snapshot) {
    context_.ParallelFor(snapshot.files().size(), [&](size_t index) {
      const delta::AddFile& file = snapshot.files()[index];
      CheckFile(snapshot.root(), file, true,
                [&] { return delta::ScanFile(context_, snapshot.root(), snapshot.config(), file); });
    });
  }

  void CheckTarget(const TableState& table) {
    PreparedWrite scratch(table, kOptimizeOperation);  // It is never committed.
    const size_t earlier_damage = result_.damage.size();
    const CdcFiles files(scratch);
    for (int set = 0; set < fold::kSetCount; ++set) CheckKeyedFiles(files.sets[set]);
    if (result_.damage.size() > earlier_damage) return;
    OrderAllFiles(scratch);
    CheckKeys(CdcFiles(scratch));
  }

  void CheckKeyedFiles(const KeyedSet& set) {
    context_.ParallelFor(set.files.size(), [&](size_t index) {
      const KeyedFile& keyed = set.files[index];
      CheckFile(set.format.root, keyed.file, set.format.is_public, [&] {
        const Stream records = LiveRecords(*context_.storage, set.format, keyed.file);
        return keyed.order ? InKeyOrder(records, set.format.keys, *keyed.order) : records;
      });
    });
  }

  void CheckFlowFile(const std::string& path) {
    CheckPath(path, false, [&] {
      const delta::ParquetFile file(*context_.storage, path);
      std::vector<int> fields(file.schema()->num_fields());
      std::iota(fields.begin(), fields.end(), 0);
      return CountValidRows(file.Read(fields, 0, file.row_groups()));
    });
  }

  void CheckFile(const std::string& root, const delta::AddFile& file, bool has_rows,
                 const std::function<Stream()>& open) {
    const std::string path = delta::ResolvePath(root, file.path);
    CheckPath(path, has_rows, [&] {
      CheckFileSize(*context_.storage, path, file.size_bytes);
      const int64_t rows = CountValidRows(open());
      if (!file.num_records || rows == *file.num_records - file.num_deleted()) return rows;
      throw Error(kInvalidData, fmt::format("it has {}, where {} were recorded", CountOf(rows, "live row"),
                                            WithCommas(*file.num_records - file.num_deleted())));
    });
  }

  // `has_rows` is true for a data file, and false for a file of hidden state.
  void CheckPath(const std::string& path, bool has_rows, const std::function<int64_t()>& count_rows) {
    try {
      const int64_t rows = count_rows();
      const std::scoped_lock lock(mutex_);
      ++result_.files;
      result_.rows += has_rows ? rows : 0;
    } catch (...) {
      const Error error = CurrentError();
      const bool names_it = error.message().find(path) != std::string::npos;
      Report({has_rows ? delta::kDamagedTable : kDamagedState,
              (names_it ? error : error.While(path)).message()});
    }
  }

  // Records are fetched as a flow would fetch them, which tries the key indexes too.
  void CheckKeys(const CdcFiles& files) {
    const std::vector<KeyPart> parts = CutIntoParts(StoredSamples(files), Sizes(context_), context_.threads);
    fold::Sets<int64_t> found{};
    context_.ParallelFor(parts.size(), [&](size_t part) {
      for (const KeyRange& range : parts[part]) {
        const fold::Sets<BatchPtr> stored = ReadAllIn(files, range).stored;
        const fold::Audit audit = fold::AuditKeys(files.layout(), stored);
        const std::scoped_lock lock(mutex_);
        for (int set = 0; set < fold::kSetCount; ++set) found[set] += stored[set]->num_rows();
        result_.keys_changed_by_others += audit.restated_keys;
        result_.damage.insert(result_.damage.end(), audit.impossible_keys.begin(),
                              audit.impossible_keys.end());
      }
    });
    for (int set = 0; set < fold::kSetCount; ++set) {
      for (const KeyedFile& keyed : files.sets[set].files) found[set] -= keyed.live_rows();
      if (found[set] != 0)
        throw Error(kDamagedState,
                    fmt::format("the key index of a file in {} is wrong", files.sets[set].format.root));
    }
  }

  const Context& context_;
  std::mutex mutex_;
  TableCheck result_;
};

}  // namespace

bool HasManifest(Storage& storage, const std::string& path) {
  return std::ranges::any_of(storage.List(JoinPath(path, kStateFolder)), [](const FileInfo& file) {
    return FileName(file.path).starts_with(Manifest::kFilePrefix);
  });
}

// A VACUUM without retention may remove files during the check, so damage is checked again under the lock.
TableCheck CheckTable(const Context& context, const TableDefinition& definition) {
  if (TableCheck found = TableChecker(context).Run(definition); found.damage.empty()) return found;
  const std::shared_ptr<void> lock = context.storage->Lock(definition.path);
  return TableChecker(context).Run(definition);
}

}  // namespace lakefold
