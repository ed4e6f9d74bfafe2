#include "lakefold/pipeline/read/retained_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "lakefold/base/types.h"
#include "lakefold/delta/data_file_writer.h"
#include "lakefold/delta/parquet_file.h"
#include "lakefold/pipeline/errors.h"
#include "lakefold/sql/incremental_query.h"
#include "lakefold/target/errors.h"

namespace lakefold::pipeline {
namespace {

// With this many, a stream's files are merged into one.
constexpr size_t kMaxRetainedFiles = 16;

Stream ReadConformed(const delta::ParquetFile& file, const SchemaPtr& schema) {
  std::vector<int> fields;
  for (int i = 0; i < file.schema()->num_fields(); ++i) {
    if (FindField(schema->fields(), file.schema()->field(i)->name())) fields.push_back(i);
  }
  return Transform(file.Read(fields, 0, file.row_groups()), schema,
                   [schema](const BatchPtr& batch) { return Conform(batch, schema); });
}

}  // namespace

RetainedRows::RetainedRows(const Context& context, std::string folder, RetainedFiles files,
                           bool is_first_batch)
    : context_(context),
      folder_(std::move(folder)),
      earlier_(std::move(files)),
      is_first_batch_(is_first_batch) {}

RetainedRows::~RetainedRows() {
  try {
    for (const std::string& path : garbage_) context_.storage->Remove(path);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next batch finds what stays.
  }
}

sql::Table RetainedRows::Unchanged(const std::string& stream, const SchemaPtr& schema) {
  if (!is_first_batch_ && !earlier_.contains(stream)) {
    throw Error(kFlowChanged, "the flow now needs the earlier rows of a stream, which were not kept")
        .Help(target::kFullRefreshHelp);
  }
  files_.emplace(stream, earlier_[stream]);
  return Over(earlier_[stream], {schema});
}

sql::Table RetainedRows::Substitute(const std::string& stream, const sql::Table& batch, bool with_batch) {
  Unchanged(stream, batch.schema);
  arrivals_.emplace(stream, Arrival{batch});
  return Over((with_batch ? files_ : earlier_).at(stream), batch);
}

sql::Table RetainedRows::Changing(const std::string& stream, const sql::Table& batch, Merge merge) {
  // As a rule, a batch is the smaller side of a join.
  constexpr int64_t kGuessedBatchRows = 1'000;
  sql::Table table = Substitute(stream, batch, true);
  Arrival& arrival = arrivals_.at(stream);
  arrival.merge = std::move(merge);
  sql::Table added = Over(arrival.files, batch);
  added.rows = kGuessedBatchRows;
  table.change =
      std::make_shared<sql::TableChange>(sql::TableChange{Substitute(stream, batch, false), added});
  return table;
}

void RetainedRows::Store() {
  for (auto& [stream, arrival] : arrivals_) {
    if (!arrival.files.empty()) continue;
    std::vector<int> all(arrival.rows.schema->num_fields());
    std::iota(all.begin(), all.end(), 0);
    std::vector<std::string>& files = files_[stream];
    if (files.size() >= kMaxRetainedFiles) {
      const sql::Table earlier = Over(earlier_.at(stream), {arrival.rows.schema});
      files = {Write(arrival.merge ? arrival.merge(earlier) : earlier.open(all))};
    }
    arrival.files = {Write(arrival.rows.open(all))};
    files.push_back(arrival.files[0]);
  }
}

RetainedFiles RetainedRows::Record() {
  garbage_.clear();
  for (const FileInfo& file : context_.storage->List(folder_)) {
    const auto holds = [&](const auto& entry) {
      return std::ranges::count(entry.second, FileName(file.path)) > 0;
    };
    if (std::ranges::none_of(files_, holds)) superseded_.push_back(file.path);
  }
  return files_;
}

sql::Table RetainedRows::Over(const std::vector<std::string>& files, sql::Table table) const {
  table.open = [this, &files, all = table.schema](const std::vector<int>& positions) {
    arrow::FieldVector wanted;
    for (const int position : positions) wanted.push_back(all->field(position));
    const SchemaPtr schema = arrow::schema(wanted);
    std::vector<Piece> pieces;
    for (const std::string& name : files) {
      pieces.emplace_back([&storage = *context_.storage, path = JoinPath(folder_, name), schema] {
        return ReadConformed(delta::ParquetFile(storage, path), schema);
      });
    }
    return ReadAhead(schema, std::move(pieces), context_.threads);
  };
  return table;
}

std::string RetainedRows::Write(const Stream& rows) {
  delta::DataFileWriter writer(context_, folder_, rows.schema, {.statistics = false});
  while (const BatchPtr batch = rows.next()) writer.Write(batch);
  std::string name = writer.Close().path;
  garbage_.push_back(JoinPath(folder_, name));
  return name;
}

}  // namespace lakefold::pipeline
