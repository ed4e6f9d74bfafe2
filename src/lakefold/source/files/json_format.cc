#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/source/errors.h"
#include "lakefold/source/files/format.h"
#include "lakefold/source/files/json_records.h"
#include "lakefold/source/files/json_rows.h"

namespace lakefold::source {
namespace {

constexpr int64_t kJsonPieceBytes = 4 << 20;
constexpr size_t kMaxInferredFields = 10'000;

// What the values at one place in a file's records have been.
class Shape {
 public:
  // No value changes the type from here on.
  void Settle() { settled_ = true; }

  Shape& Member(std::string_view key) {
    auto found = index_.find(key);
    if (found == index_.end()) {
      const auto same =
          std::ranges::find_if(names_, [&](const std::string& name) { return EqualsIgnoreCase(name, key); });
      found = index_.emplace(key, same - names_.begin()).first;
      if (same == names_.end()) AddMember(key);
    }
    return members_[found->second];
  }

  void Observe(const JsonNode& node, const TimePatterns& patterns) {
    if (settled_ || node.kind == JsonNode::Kind::kNull) return;
    if (node.kind == JsonNode::Kind::kObject) {
      is_object_ = true;
      for (const JsonNode& member : node) Member(member.key).Observe(member, patterns);
    } else if (node.kind == JsonNode::Kind::kArray) {
      items_.resize(1);
      for (const JsonNode& item : node) items_[0].Observe(item, patterns);
    } else if (const TypePtr& type = ScalarType(node, patterns); type != scalar_) {
      scalar_ = CommonType(scalar_, type);
      settled_ = scalar_->id() == arrow::Type::STRING;
    }
  }

  TypePtr Type() const {
    const TypePtr type = items_.empty() ? scalar_ : CommonType(scalar_, ListType(items_[0].Type()));
    return is_object_ ? CommonType(type, StructType()) : type;
  }

  TypePtr StructType() const {
    arrow::FieldVector fields;
    for (size_t i = 0; i < names_.size(); ++i) fields.push_back(arrow::field(names_[i], members_[i].Type()));
    return arrow::struct_(fields);
  }

 private:
  void AddMember(std::string_view name) {
    if (names_.size() == kMaxInferredFields) {
      throw Error(kLimitExceeded,
                  fmt::format("an object has more than {} different keys", kMaxInferredFields))
          .Help("read its column as a map, as in schemaHints => 'tags MAP<STRING, STRING>'");
    }
    names_.emplace_back(name);
    members_.emplace_back();
  }

  // As in Spark, whole numbers are bigint, and strings are times only by a given pattern.
  static const TypePtr& ScalarType(const JsonNode& node, const TimePatterns& patterns) {
    if (node.kind == JsonNode::Kind::kBoolean) return arrow::boolean();
    if (node.kind == JsonNode::Kind::kNumber) {
      const TypePtr& type = GuessType(node.text, {});
      return type->id() == arrow::Type::INT32 ? arrow::int64() : type;
    }
    const TypePtr& type =
        patterns.date || patterns.timestamp ? GuessType(node.text, patterns) : arrow::utf8();
    return arrow::is_temporal(type->id()) ? type : arrow::utf8();
  }

  TypePtr scalar_ = arrow::null();
  bool settled_ = false;
  bool is_object_ = false;
  std::vector<std::string> names_;
  std::vector<Shape> members_;
  std::map<std::string, size_t, std::less<>> index_;  // By every spelling met.
  std::vector<Shape> items_;                          // One, if there were arrays.
};

bool CanGainFields(const arrow::DataType& type) {
  return type.id() == arrow::Type::STRUCT ||
         (type.id() == arrow::Type::LIST && CanGainFields(*type.field(0)->type()));
}

TypePtr InferJson(const FileTask& task) {
  Shape row;
  for (const FieldPtr& known : task.columns->fields()) {
    if (!CanGainFields(*known->type())) row.Member(known->name()).Settle();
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
      Shape& column = row.Member(member.key);
      if (typed) column.Observe(member, task.options->patterns);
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
  const InputFile& file = task.file;
  const bool splits = file.size_bytes > kJsonPieceBytes && task.options->encoding.empty() &&
                      WithoutCompression(file.path) == file.path && JsonRecords(task).by_lines();
  const int64_t count = splits ? file.size_bytes / kJsonPieceBytes + 1 : 1;
  for (int64_t piece = 0; piece < count; ++piece) {
    const int64_t begin = piece * kJsonPieceBytes;
    const int64_t end = piece + 1 < count ? begin + kJsonPieceBytes : std::numeric_limits<int64_t>::max();
    pieces.emplace_back(
        [task, begin, end] { return StreamOfRecords(std::make_shared<JsonReader>(task, begin, end)); });
  }
}

}  // namespace

const Format kJsonFormat{.name = "json",
                         .infer = InferJson,
                         .merge = CommonType,
                         .add_pieces = AddJsonPieces,
                         .sorts_columns = true};

}  // namespace lakefold::source
