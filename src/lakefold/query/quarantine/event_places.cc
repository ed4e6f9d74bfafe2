#include "lakefold/query/quarantine/event_places.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <fmt/core.h>

#include "lakefold/base/json_text.h"
#include "lakefold/base/secrets.h"
#include "lakefold/base/types.h"

namespace lakefold {
namespace {

// Sources without files tell a row's place in some of these columns.
constexpr std::array kPlaceColumns{"topic", "partition", "offset", "_commit_version", "_position"};

ArrayPtr FilePathsOf(const arrow::RecordBatch& batch) {
  const ArrayPtr metadata = batch.GetColumnByName("_metadata");
  if (!metadata || metadata->type_id() != arrow::Type::STRUCT) return nullptr;
  return static_cast<const arrow::StructArray&>(*metadata).GetFieldByName("file_path");
}

std::string PlaceInSource(const arrow::RecordBatch& batch, int64_t row) {
  std::string place;
  for (const char* name : kPlaceColumns) {
    if (const ArrayPtr column = batch.GetColumnByName(name); column && column->IsValid(row))
      place += fmt::format(", {} {}", name, PlainText(*column, row));
  }
  return place;
}

}  // namespace

Stream WithPlaces(const Stream& rows, const SchemaPtr& schema, const std::string& input) {
  auto add_places = [schema, input = Redacted(input), file = std::string(),
                     number = int64_t{0}](const BatchPtr& batch) mutable {
    const ArrayPtr paths = FilePathsOf(*batch);
    arrow::StringBuilder places;
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const std::string path = paths && paths->IsValid(row) ? PlainText(*paths, row) : "";
      number = std::exchange(file, path) == path ? number + 1 : 1;
      const std::string within = path.empty() ? PlaceInSource(*batch, row) : "";
      Check(places.Append((path.empty() ? input : path) +
                          (within.empty() ? fmt::format(", row {}", number) : within)));
    }
    arrow::ArrayVector columns = batch->columns();
    columns.push_back(Unwrap(places.Finish()));
    return arrow::RecordBatch::Make(schema, batch->num_rows(), columns);
  };
  return Transform(rows, schema, std::move(add_places));
}

}  // namespace lakefold
