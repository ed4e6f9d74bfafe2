#include "lakefold/table/plain_files.h"

#include <arrow/array/array_primitive.h>
#include <arrow/record_batch.h>

#include <set>

#include "lakefold/delta/scan.h"
#include "lakefold/delta/table_writer.h"
#include "lakefold/table/schema_plan.h"

namespace lakefold {
namespace {

constexpr int64_t kSmallFileBytes = 16 << 20;
constexpr int64_t kFilesPerMerge = 16;

SchemaPtr NamedColumns(const PreparedWrite& write, const std::vector<std::string>& columns) {
  arrow::FieldVector fields;
  for (const std::string& name : columns) fields.push_back(write.config().schema()->GetFieldByName(name));
  return arrow::schema(fields);
}

// Reads one file with positions, and passes each batch through `transform(columns, positions)`.
template <typename Transformer>
Piece PieceOf(const PreparedWrite& write, uint32_t file, const std::vector<std::string>& columns,
              const SchemaPtr& schema, const Transformer& transform) {
  return [&write, add = write.files.at(file), columns, schema, transform] {
    const Stream rows = delta::ScanFile(write.context(), write.root(), write.config(), add, {columns, true});
    return Transform(rows, schema, [transform](const BatchPtr& batch) {
      const int last = batch->num_columns() - 1;
      return transform(Unwrap(batch->RemoveColumn(last)),
                       static_cast<const arrow::Int64Array&>(*batch->column(last)));
    });
  };
}

// Reads the rows of one file that are in `rows` if `inside`, and otherwise those that are not.
Piece FilteredPiece(const PreparedWrite& write, uint32_t file, const SchemaPtr& schema,
                    const delta::RowSet& rows, bool inside) {
  return PieceOf(write, file, schema->field_names(), schema,
                 [=](const BatchPtr& batch, const arrow::Int64Array& positions) {
                   std::vector<int32_t> kept;
                   for (int32_t row = 0; row < positions.length(); ++row) {
                     if (rows.Contains(static_cast<uint32_t>(positions.Value(row))) == inside)
                       kept.push_back(row);
                   }
                   return Take(batch, kept);
                 });
}

// Returns the stretches of one partition's files that are small or have deleted rows, and so worth merging.
std::vector<std::vector<delta::AddFile>> FullMerges(const std::vector<delta::AddFile>& files) {
  std::vector<std::vector<delta::AddFile>> merges(1);
  for (const delta::AddFile& file : files) {
    if (file.size_bytes < kSmallFileBytes || file.deletion_vector) {
      merges.back().push_back(file);
    } else {
      merges.emplace_back();
    }
  }
  std::erase_if(merges, [](const auto& merge) {
    return merge.empty() || (merge.size() == 1 && !merge[0].deletion_vector);
  });
  return merges;
}

// Returns the longest tail of small files in which none outweighs the later ones by much, if it is long
// enough to merge. So a row is rewritten only about log n times.
std::vector<std::vector<delta::AddFile>> DueMerges(const std::vector<delta::AddFile>& files) {
  auto first = files.end() - 1;
  for (int64_t rows = first->num_records.value_or(0); first != files.begin(); --first) {
    const int64_t earlier_rows = first[-1].num_records.value_or(0);
    if (first[-1].size_bytes >= kSmallFileBytes || earlier_rows > 4 * rows) break;
    rows += earlier_rows;
  }
  if (files.end() - first < kFilesPerMerge) return {};
  return {{first, files.end()}};
}

}  // namespace

Stream ScanWithIds(const PreparedWrite& write, const std::vector<std::string>& columns) {
  const FieldPtr id_field = arrow::field("__lakefold_row_id", arrow::int64());
  const SchemaPtr schema =
      Unwrap(NamedColumns(write, columns)->AddField(static_cast<int>(columns.size()), id_field));
  std::vector<Piece> pieces;
  for (uint32_t file = 0; file < write.files.size(); ++file) {
    pieces.push_back(
        PieceOf(write, file, columns, schema, [=](const BatchPtr& batch, const arrow::Int64Array& positions) {
          std::vector<int64_t> ids(positions.raw_values(), positions.raw_values() + positions.length());
          for (int64_t& id : ids) id += int64_t{file} << 32;
          const auto id_column = std::make_shared<arrow::Int64Array>(
              positions.length(), arrow::Buffer::FromVector(std::move(ids)));
          return Unwrap(batch->AddColumn(batch->num_columns(), id_field, id_column));
        }));
  }
  return ReadAhead(schema, std::move(pieces), write.context().threads);
}

Stream ScanRows(const PreparedWrite& write, const RowsByFile& rows, const std::vector<std::string>& columns) {
  const SchemaPtr schema = NamedColumns(write, columns);
  std::vector<Piece> pieces;
  for (const auto& [file, wanted] : rows) pieces.push_back(FilteredPiece(write, file, schema, wanted, true));
  return ReadAhead(schema, std::move(pieces), write.context().threads);
}

std::vector<delta::AddFile> WritePlainFiles(const PreparedWrite& write, const Stream& rows, int64_t& count) {
  const Stream checked = Transform(rows, rows.schema, [&](const BatchPtr& batch) {
    CheckNotNull(*batch, *write.config().schema(), write.definition().name);
    count += batch->num_rows();
    return batch;
  });
  return delta::WriteRows(write.context(), write.root(), write.config(), checked);
}

void RewritePlain(PreparedWrite& write, const std::vector<delta::AddFile>& old, const Stream& rows) {
  const auto written = delta::WriteRows(write.context(), write.root(), write.config(), rows);
  std::set<std::string_view> paths;
  for (const delta::AddFile& file : old) paths.insert(file.path);
  auto& files = write.files;
  files.insert(std::ranges::find(files, old.front().path, &delta::AddFile::path), written.begin(),
               written.end());
  std::erase_if(files, [&](const delta::AddFile& file) { return paths.contains(file.path); });
}

void RemoveRows(PreparedWrite& write, const RowsByFile& rows) {
  const bool allows_vectors = write.config().IsEnabled(delta::kEnableDeletionVectors);
  RowsByFile marked;
  std::vector<std::pair<delta::AddFile, Piece>> rewrites;
  for (const auto& [position, removed] : rows) {
    const delta::AddFile& file = write.files.at(position);
    if (allows_vectors && file.num_deleted() + removed.size() < file.num_records) {
      marked[position] = removed;
    } else {
      rewrites.emplace_back(file, FilteredPiece(write, position, write.config().schema(), removed, false));
    }
  }
  AddToDeletionVectors(*write.context().storage, write.root(), marked,
                       [&](uint32_t position) -> auto& { return write.files[position]; });
  for (const auto& [file, remaining] : rewrites) RewritePlain(write, {file}, remaining());
}

void CompactPlainFiles(PreparedWrite& write, bool fully) {
  std::map<delta::PartitionValues, std::vector<delta::AddFile>> partitions;
  for (const delta::AddFile& file : write.files) partitions[file.partition_values].push_back(file);
  for (const auto& [values, files] : partitions) {
    for (const auto& merge : fully ? FullMerges(files) : DueMerges(files)) {
      RewritePlain(write, merge, delta::ScanFiles(write.context(), write.root(), write.config(), merge));
    }
  }
}

}  // namespace lakefold
