#include "lakefold/connect/delta/table_source.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <atomic>

#include "lakefold/base/field_index.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/connect/delta/lost_versions.h"
#include "lakefold/connect/delta/table_options.h"
#include "lakefold/connect/delta/undone_commits.h"
#include "lakefold/connect/delta/versioned_table.h"
#include "lakefold/connect/errors.h"
#include "lakefold/connect/shares.h"
#include "lakefold/connect/snapshot_series.h"
#include "lakefold/delta/change_feed.h"
#include "lakefold/delta/history.h"
#include "lakefold/delta/protocol/errors.h"
#include "lakefold/delta/scan.h"
#include "lakefold/formats/errors.h"

namespace lakefold {
namespace {

constexpr const char* kTableKind = "table";

using TablePtr = std::shared_ptr<VersionedTable>;

// Keeps only names and types, since a table's constraints and generated columns do not bind its readers.
SchemaPtr PlainSchema(const arrow::Schema& table, bool change_feed) {
  arrow::FieldVector fields;
  for (const FieldPtr& field : table.fields()) fields.push_back(arrow::field(field->name(), field->type()));
  return change_feed ? delta::ChangeFeedSchema(arrow::Schema(fields)) : arrow::schema(fields);
}

// `from` is the first version whose changes the stream reads. A position of format 1 may lack it.
Position TablePosition(const VersionedTable& table, int64_t version, std::optional<int64_t> from,
                       bool has_rows = false) {
  nlohmann::json value{{"table", table.id()}, {"version", version}};
  if (from) value.update({{"from", *from}, {"commit", table.StampAt(version)}});
  if (has_rows) value["rows"] = true;
  return {.kind = kTableKind, .value = value};
}

std::optional<int64_t> FirstVersionRead(const Position& position) {
  return position.value.contains("from") ? std::optional(position.value["from"].get<int64_t>())
                                         : std::nullopt;
}

int64_t VersionAfter(const VersionedTable& table, const std::string& name, const Position& position) {
  const nlohmann::json& stored = ValueOf(position, kTableKind);
  const int64_t version = stored.value("version", int64_t{0});
  if (stored.value("table", "") != table.id()) {
    throw Error(kSourceReplaced, fmt::format("`{}` is not the table that this flow has been reading", name))
        .Note("it was dropped and made again, or the flow had another source");
  }
  const std::string read = stored.value("commit", "");
  const std::string now = read.empty() ? "" : table.StampAt(version);
  if (version <= table.newest_version() && (now.empty() || now == read)) return version + 1;
  throw Error(kSourceReplaced,
              fmt::format("`{}` no longer has the version {} that this flow has read", name, version))
      .Note("it has been put back to an older state, as from a backup")
      .Help("RESTORE the flow's target to a version from before the backup, and it reads on from there");
}

template <typename Read>
auto NamingRetention(const Read& read) try {
  return read();
} catch (const Error& error) {
  if (error.code() != kFileNotFound) throw;
  throw error.Note(
      "the files of an old version are removed after the table's delta.deletedFileRetentionDuration");
}

// Gives one batch: from the commits `first_` to `last_`, or without `first_` from the rows at `last_`.
class TableSource final : public Source {
 public:
  TableSource(TablePtr table, const TableRead& read, const std::optional<StreamStart>& start)
      : table_(std::move(table)),
        name_(read.name),
        options_(ParseTableOptions(read.options)),
        is_stream_(start),
        passes_erasures_(start && read.is_in_warehouse),
        last_(Last()),
        config_(table_->ConfigAt(last_)),
        schema_(PlainSchema(*config_.schema(), options_.change_feed)) {
    if (start && start->share) {
      share_ = nlohmann::json::parse(*start->share).at("files").get<std::vector<delta::AddFile>>();
    } else if (start && start->position) {
      first_ = VersionAfter(*table_, name_, *start->position);
      from_ = FirstVersionRead(*start->position);
      began_with_rows_ = start->position->value.contains("rows");
      done_ = *first_ > last_;
    } else {
      first_ = Start(start.has_value());
      if (start) from_ = first_.value_or(last_ + 1);
      began_with_rows_ = start && !first_;
    }
  }

  SchemaPtr schema() const override { return schema_; }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }
  std::vector<std::string> warnings() const override { return options_.warnings; }

  std::optional<SourceBatch> Next() override try {
    if (std::exchange(done_, true)) return std::nullopt;
    return options_.change_feed ? ChangeBatch() : RowBatch();
  } catch (const Error& error) {
    throw error.While(fmt::format("reading `{}`", name_));
  }

 private:
  using Reader = std::function<Stream(const delta::ScanOptions&)>;

  // Files whose columns have the same names.
  struct FileGroup {
    delta::TableConfig config;
    std::vector<delta::AddFile> files;
  };

  // Keeps the table alive for as long as its rows are read.
  struct Reading {
    TablePtr table;
    Stream rows;
  };

  int64_t Last() const {
    const TableMoment& end = options_.end;
    const int64_t newest = table_->newest_version();
    const int64_t version = end.time_us ? table_->VersionAsOf(*end.time_us) : end.version.value_or(newest);
    if (version > newest && !options_.change_feed) throw NoSuchVersion(version);
    return std::min(version, newest);
  }

  std::optional<int64_t> Start(bool stream) const {
    const TableMoment& start = options_.start;
    if (!stream && options_.change_feed != (start || options_.start_latest)) {
      throw Error(kInvalidOption,
                  "outside a stream, readChangeFeed and startingVersion or startingTimestamp go together");
    }
    if (!start && !options_.start_latest) return std::nullopt;
    const int64_t first = start.time_us ? table_->FirstVersionSince(*start.time_us)
                                        : start.version.value_or(table_->newest_version() + 1);
    if (first > table_->newest_version() + (stream ? 1 : 0)) throw NoSuchVersion(first);
    if (options_.end && first > last_) {
      throw Error(kInvalidOption,
                  fmt::format("the changes of `{}` would start at version {}, after their end at {}", name_,
                              first, last_));
    }
    return first;
  }

  Error NoSuchVersion(int64_t version) const {
    return {delta::kVersionNotFound, fmt::format("`{}` has no version {}: its newest is {}", name_, version,
                                                 table_->newest_version())};
  }

  std::set<int64_t> VersionsToPass(std::span<const delta::LoggedCommit> commits) const {
    std::set<int64_t> versions =
        is_stream_ && !table_->root().empty() ? UndoneVersions(*table_, commits) : std::set<int64_t>();
    for (const delta::LoggedCommit& commit : commits) {
      if (passes_erasures_ && commit.actions.info.operation == delta::kEraseOperation)
        versions.insert(commit.version);
    }
    return versions;
  }

  SourceBatch ChangeBatch() const {
    const auto feed = std::make_shared<delta::ChangeFeed>(table_->Changes(first_, last_));
    if (first_) feed->PassOver(VersionsToPass(feed->commits()));
    std::vector<delta::AddFile> files;
    for (const auto& commit : feed->commits())
      std::ranges::copy(commit.actions.adds, std::back_inserter(files));
    return BatchOf([feed](const delta::ScanOptions& scan) { return feed->Read(scan); }, files);
  }

  SourceBatch RowBatch() const {
    int64_t skipped = 0;
    const std::vector<FileGroup> groups =
        first_ && !share_ ? AppendedFiles(skipped)
                          : std::vector<FileGroup>{{config_, share_ ? *share_ : table_->FilesAt(last_)}};
    std::vector<delta::AddFile> files;
    for (const FileGroup& group : groups) files.insert(files.end(), group.files.begin(), group.files.end());
    const auto read = [table = table_, groups](const delta::ScanOptions& scan) {
      Stream rows;
      for (const FileGroup& group : groups) {
        const Stream more =
            delta::ScanFiles(table->context(), table->root(), group.config, group.files, scan);
        rows = rows.next ? Chain(rows, more) : more;
      }
      return rows;
    };
    SourceBatch batch = BatchOf(read, files);
    const auto share_out = [files, version = last_](int slots) {
      std::vector<std::string> shares;
      for (const auto share : CutIntoShares(files, slots))
        shares.push_back(nlohmann::json{{"version", version}, {"files", share}}.dump());
      return shares;
    };
    if (!table_->root().empty() && groups.size() == 1) batch.share_out = share_out;
    if (skipped > 0) {
      batch.warnings = [text = fmt::format("passed over {} that changed rows of `{}`",
                                           CountOf(skipped, "commit"), name_)] { return std::vector{text}; };
    }
    return batch;
  }

  // The last group has the files since a column was last renamed or dropped.
  std::vector<FileGroup> AppendedFiles(int64_t& skipped) const {
    std::vector<delta::LoggedCommit> commits;
    for (int64_t version = *first_; version <= last_; ++version)
      commits.push_back({version, 0, table_->CommitAt(version)});
    std::erase_if(commits, [passed = VersionsToPass(commits)](const auto& commit) {
      return passed.contains(commit.version);
    });
    const auto configs = delta::ConfigsOfFiles(config_, commits);
    std::vector<FileGroup> groups{{*configs.front()}};
    for (size_t i = 0; i < commits.size(); ++i) {
      delta::Actions& commit = commits[i].actions;
      if (configs[i] != configs[i + 1]) groups.push_back({*configs[i + 1]});
      std::erase_if(commit.adds, [](const delta::AddFile& file) { return !file.data_change; });
      if (std::ranges::none_of(commit.removes, &delta::RemoveFile::data_change)) {
        std::ranges::move(commit.adds, std::back_inserter(groups.back().files));
      } else if (options_.skip_change_commits ||
                 (options_.ignore_deletes &&
                  std::ranges::all_of(commit.adds, &delta::AddFile::num_deleted))) {
        ++skipped;
      } else {
        throw ChangedRows(commits[i].version, commit.info.operation);
      }
    }
    return groups;
  }

  static Error ChangedRows(int64_t version, const std::string& operation) {
    return Error(kSourceChanged,
                 fmt::format("version {}{} changed or deleted rows, and a stream takes only appends", version,
                             operation.empty() ? "" : " (" + operation + ")"))
        .Note("a stream's options go in WITH (...) in SQL, and in .option() in Python")
        .Help(operation == delta::kRestoreOperation
                  ? "RESTORE the flow's target too, to before it read what was undone"
                  : "read them as changes with the option readChangeFeed = true; or pass over such commits "
                    "and the rows that they add with the option skipChangeCommits, and correct the target by "
                    "hand; or start the target again with --full-refresh, which needs --discard-history if "
                    "it has rows that the source now lacks");
  }

  // `files` serve only to estimate the number of rows, for `fraction_read`.
  SourceBatch BatchOf(const Reader& read, const std::vector<delta::AddFile>& files) const {
    SourceBatch batch;
    const int64_t rows = 1 + delta::LiveRowCount(files);
    const auto rows_read = std::make_shared<std::atomic<int64_t>>();
    batch.open = [read, rows_read, schema = schema_, table = table_, stored = config_.schema(),
                  may_skip = !is_stream_ && !options_.change_feed](const std::vector<std::string>& columns,
                                                                   const RowCondition& wanted) {
      delta::ScanOptions scan{.columns = std::vector<std::string>(),
                              .wanted = may_skip ? wanted : RowCondition()};
      const FieldIndex names(schema->fields());
      const FieldIndex stored_names(stored->fields());
      arrow::FieldVector fields;
      for (const std::string& name : columns) {
        fields.push_back(schema->field(names.Find(name).value()));
        if (stored_names.Find(name)) scan.columns->push_back(name);
      }
      *rows_read = 0;
      const SchemaPtr chosen = arrow::schema(fields);
      const auto reading =
          std::make_shared<Reading>(Reading{table, NamingRetention([&] { return read(scan); })});
      return Transform({reading->rows.schema, [reading] { return NamingRetention(reading->rows.next); }},
                       chosen, [rows_read, chosen](const BatchPtr& part) {
                         *rows_read += part->num_rows();
                         return Conform(part, chosen);
                       });
    };
    batch.fraction_read = [rows_read, rows] {
      return std::min(1.0, static_cast<double>(*rows_read + 1) / rows);
    };
    batch.warnings = [] { return std::vector<std::string>(); };
    batch.end = TablePosition(*table_, last_, from_, began_with_rows_);
    return batch;
  }

  const TablePtr table_;
  const std::string name_;
  const TableOptions options_;
  const bool is_stream_;
  const bool passes_erasures_;
  const int64_t last_;
  const delta::TableConfig config_;
  const SchemaPtr schema_;
  std::optional<int64_t> first_;
  std::optional<int64_t> from_;
  bool began_with_rows_ = false;
  std::optional<std::vector<delta::AddFile>> share_;
  bool done_ = false;
};

TableRead AtVersion(const TableRead& read, int64_t version) {
  return {read.name, {{"versionAsOf", std::to_string(version)}}};
}

std::unique_ptr<Source> OpenNextVersion(const TablePtr& table, const TableRead& read,
                                        const StreamStart& start) {
  const TableOptions options = ParseTableOptions(read.options);
  if (options.change_feed || options.end)
    throw Error(kInvalidOption,
                "the option snapshots cannot go with readChangeFeed or with one version of a table");
  const int64_t newest = table->newest_version();
  int64_t version =
      start.position ? VersionAfter(*table, read.name, *start.position) : FirstOfSeries(*table, options);
  const std::optional<int64_t> from = start.position ? FirstVersionRead(*start.position) : version;
  const auto is_passed_over = [&] {
    return (start.position && !ChangesRows(table->CommitAt(version))) ||
           (options.skip_empty_versions && delta::LiveRowCount(table->FilesAt(version)) == 0);
  };
  while (version <= newest && is_passed_over()) ++version;
  const TableRead pinned = AtVersion(read, std::min(version, newest));
  return AsSnapshot(std::make_unique<TableSource>(table, pinned, std::nullopt),
                    version <= newest ? std::optional(version) : std::nullopt,
                    TablePosition(*table, version, from));
}

}  // namespace

std::unique_ptr<Source> OpenTable(const TablePtr& table, const TableRead& read,
                                  const std::optional<StreamStart>& start) {
  if (start && start->share) {
    const int64_t version = nlohmann::json::parse(*start->share).at("version");
    return std::make_unique<TableSource>(table, AtVersion(read, version), start);
  }
  if (start && IsSnapshotSeries(read.options)) return OpenNextVersion(table, read, *start);
  return std::make_unique<TableSource>(table, read, start);
}

std::unique_ptr<Source> OpenTable(const delta::Snapshot& newest, const TableRead& read,
                                  const std::optional<StreamStart>& start) {
  return OpenTable(FromLog(newest), read, start);
}

std::optional<ReachedVersion> VersionReached(const Position& position) {
  if (position.kind != kTableKind) return std::nullopt;
  return ReachedVersion{position.value.value("table", ""), position.value.value("version", int64_t{0})};
}

SchemaPtr PlannedSchema(const SchemaPtr& table_schema, const TableRead& read) {
  return PlainSchema(*table_schema, ParseTableOptions(read.options).change_feed);
}

}  // namespace lakefold
