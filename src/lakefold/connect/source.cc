#include "lakefold/connect/source.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include "lakefold/base/digest.h"
#include "lakefold/base/types.h"
#include "lakefold/connect/errors.h"

namespace lakefold {

const nlohmann::json& ValueOf(const Position& position, std::string_view kind) {
  if (position.kind != kind) {
    throw Error(kSourceReplaced,
                fmt::format("this flow has been reading a source of the kind `{}`, and not `{}`",
                            position.kind, kind))
        .Help("give the flow another name");
  }
  if (position.version > Position().version)
    throw Error(kUnsupported, "the stream's position was written by a newer lakefold")
        .Help("upgrade lakefold");
  return position.value;
}

Position Fingerprint(const std::string& text) { return {.kind = "fingerprint", .value = Digest(text)}; }

SourceBatch BatchOfRows(std::function<Stream()> rows, Position end) {
  const auto open = [rows = std::move(rows)](const std::vector<std::string>& columns) {
    const Stream all = rows();
    std::vector<int> positions;
    arrow::FieldVector fields;
    for (const std::string& column : columns) {
      positions.push_back(all.schema->GetFieldIndex(column));
      fields.push_back(all.schema->field(positions.back()));
    }
    return Transform(all, arrow::schema(fields),
                     [positions](const BatchPtr& batch) { return Unwrap(batch->SelectColumns(positions)); });
  };
  return {open, [] { return 0.0; }, [] { return std::vector<std::string>(); }, std::move(end)};
}

void AddLastRows(SourceBatch& batch, const BatchPtr& rows) {
  if (!rows) return;
  batch.share_out = nullptr;
  batch.open = [open = std::move(batch.open), rows](const std::vector<std::string>& columns) {
    const Stream first = open(columns);
    return Chain(first, StreamOf(first.schema, {Conform(rows, first.schema)}));
  };
}

}  // namespace lakefold
