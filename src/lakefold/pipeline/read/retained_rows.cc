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

sql::Table RetainedRows::Substitute(const std::string& stream, const sql::Table& batch, bool with_batch) {
  if (!is_first_batch_ && !earlier_.contains(stream)) {
    throw Error(kFlowChanged, "the flow now needs the earlier rows of a stream, which were not kept")
        .Help(target::kFullRefreshHelp);
  }
  batches_.emplace(stream, batch);
  files_.emplace(stream, is_first_batch_ ? std::vector<std::string>() : earlier_.at(stream));
  sql::Table table = batch;
  table.open = [this, stream, with_batch, schema = batch.schema](const std::vector<int>& positions) {
    arrow::FieldVector wanted;
    for (const int position : positions) wanted.push_back(schema->field(position));
    return Read((with_batch ? files_ : earlier_).at(stream), arrow::schema(wanted));
  };
  return table;
}

void RetainedRows::Store() {
  for (const auto& [stream, batch] : batches_) {
    std::vector<int> positions(batch.schema->num_fields());
    std::iota(positions.begin(), positions.end(), 0);
    std::vector<std::string>& files = files_[stream];
    const Stream arrived = batch.open(positions);
    std::vector<Stream> parts;
    if (files.size() >= kMaxRetainedFiles) parts.push_back(Read(std::exchange(files, {}), arrived.schema));
    parts.push_back(arrived);
    files.push_back(Write(parts));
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

Stream RetainedRows::Read(const std::vector<std::string>& files, const SchemaPtr& schema) const {
  std::vector<Piece> pieces;
  for (const std::string& name : files) {
    pieces.emplace_back([&storage = *context_.storage, path = JoinPath(folder_, name), schema] {
      return ReadConformed(delta::ParquetFile(storage, path), schema);
    });
  }
  return ReadAhead(schema, std::move(pieces), context_.threads);
}

std::string RetainedRows::Write(const std::vector<Stream>& parts) {
  delta::DataFileWriter writer(context_, folder_, parts.back().schema, {.statistics = false});
  for (const Stream& part : parts) {
    while (const BatchPtr batch = part.next()) writer.Write(batch);
  }
  std::string name = writer.Close().path;
  garbage_.push_back(JoinPath(folder_, name));
  return name;
}

}  // namespace lakefold::pipeline
