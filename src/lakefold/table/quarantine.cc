#include "lakefold/table/quarantine.h"

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/type.h>

#include <numeric>

#include "lakefold/base/types.h"
#include "lakefold/delta/parquet_file.h"

namespace lakefold {
namespace {

constexpr std::string_view kStoredPrefix = "__lakefold_";

struct QuarantineFile {
  std::string flow;
  delta::ParquetFile file;
};

std::vector<QuarantineFile> OpenQuarantine(const TableState& table) {
  std::vector<QuarantineFile> files;
  for (const auto& [key, progress] : table.manifest().flows) {
    const std::string folder = JoinPath(table.definition().path, RetainedFolderOf(key));
    for (const auto& [stream, names] : progress.quarantined) {
      for (const std::string& name : names)
        files.push_back({progress.name.empty() ? key : progress.name,
                         {*table.context().storage, JoinPath(folder, name)}});
    }
  }
  return files;
}

void AddEventColumns(const arrow::Schema& stored, arrow::FieldVector& columns) {
  for (const FieldPtr& field : stored.fields()) {
    if (field->name().starts_with("__") || field->name() == "_metadata") continue;
    const TypePtr type = CanonicalType(field->type());
    if (const std::optional<int> known = FindField(columns, field->name())) {
      const TypePtr wider = WiderType(columns[*known]->type(), type);
      columns[*known] = columns[*known]->WithType(wider ? wider : arrow::utf8());
    } else {
      columns.push_back(arrow::field(field->name(), type));
    }
  }
}

}  // namespace

arrow::FieldVector QuarantineNoteFields() {
  return {arrow::field("__lakefold_code", arrow::utf8()), arrow::field("__lakefold_reason", arrow::utf8()),
          arrow::field(std::string(kQuarantinePlaceColumn), arrow::utf8()),
          arrow::field("__lakefold_quarantined_at", TimestampType())};
}

int64_t CountQuarantined(const TableState& table) {
  int64_t count = 0;
  for (const QuarantineFile& stored : OpenQuarantine(table)) count += stored.file.rows();
  return count;
}

// An empty quarantine has the table's columns, so that a query which names them goes on working.
Stream ScanQuarantine(const TableState& table) {
  const std::vector<QuarantineFile> files = OpenQuarantine(table);
  arrow::FieldVector fields = QuarantineNoteFields();
  for (const QuarantineFile& stored : files) AddEventColumns(*stored.file.schema(), fields);
  if (files.empty()) AddEventColumns(*table.schema(), fields);
  const SchemaPtr read = arrow::schema(fields);
  for (FieldPtr& field : fields) {
    if (field->name().starts_with(kStoredPrefix))
      field = field->WithName("__" + field->name().substr(kStoredPrefix.size()));
  }
  fields.insert(fields.begin(), arrow::field("__flow", arrow::utf8()));
  const SchemaPtr shown = arrow::schema(fields);

  std::vector<Piece> pieces;
  for (const QuarantineFile& stored : files) {
    pieces.emplace_back([stored, read, shown] {
      std::vector<int> all(stored.file.schema()->num_fields());
      std::iota(all.begin(), all.end(), 0);
      const auto with_flow = [flow = arrow::StringScalar(stored.flow), shown](const BatchPtr& batch) {
        arrow::ArrayVector columns = batch->columns();
        columns.insert(columns.begin(), Unwrap(arrow::MakeArrayFromScalar(flow, batch->num_rows())));
        return arrow::RecordBatch::Make(shown, batch->num_rows(), columns);
      };
      return Transform(Conformed(stored.file.Read(all, 0, stored.file.row_groups()), read), shown, with_flow);
    });
  }
  return ReadAhead(shown, std::move(pieces), 1);
}

}  // namespace lakefold
