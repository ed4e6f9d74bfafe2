#include <arrow/type.h>

#include <unordered_set>

#include "lakefold/base/text.h"
#include "lakefold/base/variant.h"
#include "lakefold/formats/format.h"
#include "lakefold/formats/json/json_records.h"
#include "lakefold/formats/json/json_rows.h"
#include "lakefold/formats/json/json_shape.h"

namespace lakefold {
namespace {

bool CanGainFields(const arrow::DataType& type) {
  return (type.id() == arrow::Type::STRUCT && !IsVariant(type)) ||
         (type.id() == arrow::Type::LIST && CanGainFields(*type.field(0)->type()));
}

TypePtr InferJson(const FileTask& task) {
  JsonShape row(task.options->keys);
  std::unordered_set<std::string> settled;
  for (const FieldPtr& known : task.columns->fields()) {
    if (!CanGainFields(*known->type())) settled.insert(ToLower(known->name()));
  }
  const bool typed = task.options->infer_types.value_or(true);
  JsonRecords records(task);
  RowBuilder rows(task, [&] { return records.place(); });
  JsonTape tape;
  while (const auto record = records.Next()) {
    if (const std::string_view problem = tape.Parse(*record); !problem.empty()) {
      if (task.options->bad_records == BadRecords::kFail) rows.Malformed(*record, problem);
      continue;
    }
    for (const JsonNode& member : tape.root()) {
      const size_t columns_before = row.member_count();
      JsonShape& column = row.Member(member.key);
      if (row.member_count() > columns_before && (!typed || settled.contains(ToLower(member.key))))
        column.Settle();
      column.Observe(member, task.options->patterns);
    }
  }
  return row.StructType();
}

class JsonReader {
 public:
  JsonReader(const FileTask& task, int64_t begin, int64_t end)
      : records_(task, begin, end), rows_(task, [this] { return records_.place(); }), objects_(rows_) {}

  RowBuilder& rows() { return rows_; }

  bool ReadRecord() {
    const auto record = records_.Next();
    if (record) objects_.Add(*record);
    return record.has_value();
  }

 private:
  JsonRecords records_;
  RowBuilder rows_;
  JsonRows objects_;
};

void AddJsonPieces(const FileTask& task, std::vector<Piece>& pieces) {
  for (const ByteRange& range : CutJsonFile(task))
    pieces.emplace_back([task, range] {
      return StreamOfRecords(std::make_shared<JsonReader>(task, range.begin, range.end));
    });
}

}  // namespace

const FileFormat kJsonFormat{.name = "json",
                             .infer = InferJson,
                             .merge = CommonType,
                             .add_pieces = AddJsonPieces,
                             .find_whole_records = FindWholeObjects,
                             .sorts_columns = true};

}  // namespace lakefold
