#include "lakefold/formats/json/json_rows.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_nested.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "lakefold/base/base64.h"
#include "lakefold/base/text.h"
#include "lakefold/base/time_text.h"
#include "lakefold/base/variant.h"
#include "lakefold/formats/exact_times.h"
#include "lakefold/sql/values/variant.h"

namespace lakefold {
namespace {

// Whether the node is `{}`, or has only such objects inside. It holds no value, so it is given no column.
bool IsEmptyObject(const JsonNode& node) {
  const std::span nodes(&node, node.size);
  return std::ranges::count(nodes, JsonNode::Kind::kObject, &JsonNode::kind) > 0 &&
         std::ranges::all_of(nodes, [](const JsonNode& inner) {
           return inner.kind == JsonNode::Kind::kObject || inner.kind == JsonNode::Kind::kArray ||
                  inner.kind == JsonNode::Kind::kNull;
         });
}

}  // namespace

// A column, or a field, item, key or value inside one, with the builder that takes its values.
class JsonRows::Column {
 public:
  // Makes the root, which stands for the row itself and has no builder.
  explicit Column(RowBuilder& rows) : rows_(rows) {
    const arrow::FieldVector& fields = rows.task().columns->fields();
    for (int index = 0; index < std::ssize(fields); ++index) AddField(*fields[index], rows.column(index));
    if (const auto sequence = rows.sequence_index()) children_[*sequence].is_sequence_ = true;
  }

  Column(RowBuilder& rows, std::string path, const TypePtr& own_type, arrow::ArrayBuilder& builder)
      : rows_(rows),
        path_(std::move(path)),
        type_(own_type),
        typing_(rows.task().options->TypingOf(path_)),
        builder_(&builder) {
    const arrow::DataType& type = *type_;
    if (type.id() == arrow::Type::STRUCT) {
      for (int index = 0; index < type.num_fields(); ++index)
        AddField(*type.field(index), *builder.child(index));
    } else if (type.id() == arrow::Type::LIST) {
      children_.emplace_back(rows, path_, type.field(0)->type(),
                             *static_cast<arrow::ListBuilder&>(builder).value_builder());
    } else if (type.id() == arrow::Type::MAP) {
      const arrow::DataType& entry = *type.field(0)->type();
      auto& map = static_cast<arrow::MapBuilder&>(builder);
      children_.emplace_back(rows, path_, entry.field(0)->type(), *map.key_builder());
      children_.emplace_back(rows, path_, entry.field(1)->type(), *map.item_builder());
    }
  }

  void AppendMembers(const JsonNode& object) {
    ++objects_;
    size_t next = 0;
    for (const JsonNode& member : object) {
      if (member.kind == JsonNode::Kind::kNull) {
        ++next;
      } else if (Column* field = FindChild(member.key, next); !field) {
        if (!IsEmptyObject(member)) rows_.Unknown(PathOf(member.key), member.ToJson());
      } else if (std::exchange(field->filled_in_, objects_) == objects_) {
        rows_.Repeated(PathOf(member.key), member.ToJson());
      } else {
        if (builder_ == nullptr) field->builder_ = &rows_.column(static_cast<int>(field - children_.data()));
        field->Append(member);
      }
    }
    if (builder_ == nullptr) return;
    for (Column& field : children_) {
      if (field.filled_in_ != objects_) Check(field.builder_->AppendNull());
    }
  }

  // Gives the whole record to one column.
  void AppendWhole(const std::string& column, const JsonNode& record) {
    const size_t index = by_name_.at(ToLower(column));
    children_[index].builder_ = &rows_.column(static_cast<int>(index));
    children_[index].Append(record);
  }

 private:
  std::string PathOf(std::string_view name) const { return (path_.empty() ? "" : path_ + ".").append(name); }

  void AddField(const arrow::Field& field, arrow::ArrayBuilder& builder) {
    by_name_.emplace(ToLower(field.name()), children_.size());
    children_.emplace_back(rows_, PathOf(field.name()), field.type(), builder).last_key_ = field.name();
    order_.push_back(order_.size());
  }

  // Records mostly list their keys alike, so the field that had this turn last time is tried first.
  Column* FindChild(std::string_view key, size_t& turn) {
    const size_t at = turn++;
    if (at < order_.size() && children_[order_[at]].last_key_ == key) return &children_[order_[at]];
    const auto found = by_name_.find(ToLower(key));
    if (found == by_name_.end()) return nullptr;
    if (at < order_.size()) order_[at] = found->second;
    children_[found->second].last_key_ = key;
    return &children_[found->second];
  }

  void Append(const JsonNode& node) {
    if (node.kind != JsonNode::Kind::kNull) {
      if (TryAppend(node)) return;
      rows_.Misfit(path_, node.ToJson(), node.text, type_);
    }
    Check(builder_->AppendNull());
  }

  bool TryAppend(const JsonNode& node) {
    if (IsVariant(*type_)) return sql::AppendAsVariant(node.ToJson(), *builder_);
    const arrow::Type::type id = type_->id();
    if (node.kind == JsonNode::Kind::kObject && id == arrow::Type::STRUCT) {
      Check(static_cast<arrow::StructBuilder*>(builder_)->Append());
      AppendMembers(node);
    } else if (node.kind == JsonNode::Kind::kObject && id == arrow::Type::MAP) {
      AppendEntries(node);
    } else if (node.kind == JsonNode::Kind::kArray && id == arrow::Type::LIST) {
      Check(static_cast<arrow::ListBuilder*>(builder_)->Append());
      for (const JsonNode& item : node) children_[0].Append(item);
    } else if (node.kind == JsonNode::Kind::kObject || node.kind == JsonNode::Kind::kArray) {
      return id == arrow::Type::STRING && TryAppendText(node.ToJson());
    } else {
      return TryAppendScalar(node);
    }
    return true;
  }

  void AppendEntries(const JsonNode& object) {
    Check(static_cast<arrow::MapBuilder*>(builder_)->Append());
    Column& keys = children_[0];
    for (const JsonNode& member : object) {
      const bool would_be_null = keys.type_->id() != arrow::Type::STRING && Trim(member.key).empty();
      if (!would_be_null && keys.TryAppendScalar({JsonNode::Kind::kString, 1, {}, member.key})) {
        children_[1].Append(member);
      } else {
        rows_.Misfit(PathOf(member.key), member.ToJson(), member.key, type_);
      }
    }
  }

  // As in Spark, binary is base64, and a whole number as a timestamp is seconds since 1970.
  bool TryAppendScalar(const JsonNode& node) {
    constexpr int64_t kMostSeconds = 253'402'300'799;
    if (type_->id() == arrow::Type::BINARY) {
      const auto bytes = TryFromBase64(node.text);
      return bytes && TryAppendText(*bytes);
    }
    if (type_->id() == arrow::Type::TIMESTAMP && node.kind == JsonNode::Kind::kNumber &&
        !patterns().timestamp) {
      const auto seconds = ParseInteger(node.text);
      return seconds && *seconds > -kMostSeconds && *seconds <= kMostSeconds &&
             TryAppendText(FormatTimestamp(*seconds * 1'000'000));
    }
    if (const auto time_ns = is_sequence_ ? ExactTimeOf(node.text) : std::nullopt)
      rows_.SetExactTime(time_ns);
    return !OutgrowsType(node.text, *type_, typing_) && TryAppendText(node.text);
  }

  bool TryAppendText(std::string_view text) { return AppendText(text, *type_, patterns(), *builder_); }
  const TimePatterns& patterns() const { return rows_.task().options->patterns; }

  RowBuilder& rows_;
  std::string path_;
  TypePtr type_;
  Typing typing_ = Typing::kDeclared;
  bool is_sequence_ = false;
  arrow::ArrayBuilder* builder_ = nullptr;
  std::vector<Column> children_;

  // These three are used only by a struct: its fields by name and by turn, and its count of objects.
  std::unordered_map<std::string, size_t> by_name_;
  std::vector<size_t> order_;
  int64_t objects_ = 0;
  // These two are used only by a struct's field: its key as last spelt, and the last object that had it.
  std::string last_key_;
  int64_t filled_in_ = 0;
};

JsonRows::JsonRows(RowBuilder& rows) : rows_(rows), root_(std::make_unique<Column>(rows)) {}
JsonRows::~JsonRows() = default;

void JsonRows::Add(std::string_view record) {
  if (const std::string_view problem = tape_.Parse(record); !problem.empty())
    return rows_.Malformed(record, problem);
  const std::string& whole = rows_.task().options->variant_column;
  whole.empty() ? root_->AppendMembers(tape_.root()) : root_->AppendWhole(whole, tape_.root());
  rows_.EndRow(record);
}

}  // namespace lakefold
