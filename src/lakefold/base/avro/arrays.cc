#include "lakefold/base/avro/arrays.h"

#include <arrow/api.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "lakefold/base/avro/defaults.h"
#include "lakefold/base/types.h"

namespace lakefold::avro {
namespace {

template <typename Builder, typename Value>
void Put(arrow::ArrayBuilder& builder, Value value) {
  Check(static_cast<Builder&>(builder).Append(value));
}

int NumberIn(const Node& type, const char* attribute) {
  const auto found = type.attributes.find(attribute);
  return found != type.attributes.end() && found->is_number_unsigned()
             ? static_cast<int>(std::min<uint64_t>(found->get<uint64_t>(), INT32_MAX))
             : 0;
}

// Kafka Connect says 64 digits if it does not know. Values seldom need more than 38, and one that does fails.
TypePtr DecimalTypeOf(const Node& type) {
  const int precision = std::min(NumberIn(type, "precision"), arrow::Decimal128Type::kMaxPrecision);
  if (precision > 0 && NumberIn(type, "scale") <= precision)
    return arrow::decimal128(precision, NumberIn(type, "scale"));
  throw Error(kUnsupported,
              "the Avro schema has a decimal without a precision, or with a scale above it or above 38");
}

TypePtr LongTypeOf(const std::string& logical) {
  if (logical == "timestamp-millis" || logical == "timestamp-micros") return TimestampType();
  return logical == "local-timestamp-millis" || logical == "local-timestamp-micros" ? TimestampNtzType()
                                                                                    : arrow::int64();
}

// Returns the one type that stands for all members of a union, or null if they need a struct.
const Node* OnlyMember(const Node& of_union) {
  std::vector<const Node*> members = of_union.Members();
  if (members.size() <= 1) return members.empty() ? of_union.parts.front() : members.front();
  std::ranges::sort(members, {}, &Node::kind);
  const bool widens = members.size() == 2 &&
                      ((members[0]->kind == TypeKind::kInt && members[1]->kind == TypeKind::kLong) ||
                       (members[0]->kind == TypeKind::kFloat && members[1]->kind == TypeKind::kDouble));
  return widens && members[0]->Text("logicalType").empty() && members[1]->Text("logicalType").empty()
             ? members[1]
             : nullptr;
}

bool IsNumber(TypeKind kind) { return kind >= TypeKind::kInt && kind <= TypeKind::kDouble; }
bool IsText(TypeKind kind) { return kind == TypeKind::kBytes || kind == TypeKind::kString; }

// A count of days or of some unit of time means nothing under another logical type.
bool IsPromoted(const Node& writer, const Node& reader) {
  const bool means_same = writer.Text("logicalType").empty() || reader.Text("logicalType").empty() ||
                          ArrowTypeOf(writer)->id() == ArrowTypeOf(reader)->id();
  return means_same && (writer.kind == reader.kind || (IsText(writer.kind) && IsText(reader.kind)) ||
                        (IsNumber(writer.kind) && IsNumber(reader.kind) && writer.kind < reader.kind));
}

Appender Failing(std::string problem) {
  return [problem = std::move(problem)](DatumCursor& /*cursor*/, arrow::ArrayBuilder& /*builder*/) {
    DatumCursor::Fail(problem);
  };
}

Appender Mismatch(const Node& writer, const Node& reader) {
  return Failing(
      fmt::format("has a value of type {} where {} is wanted", KindName(writer.kind), KindName(reader.kind)));
}

template <typename Builder>
Appender NumberAppender(TypeKind written) {
  return [written](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    using Number = Builder::value_type;
    if (written == TypeKind::kInt) return Put<Builder>(builder, static_cast<Number>(cursor.Int()));
    if (written == TypeKind::kLong) return Put<Builder>(builder, static_cast<Number>(cursor.Long()));
    Put<Builder>(builder, static_cast<Number>(written == TypeKind::kFloat ? cursor.Float<float>()
                                                                          : cursor.Float<double>()));
  };
}

Appender TimeAppender(const Node& writer, const Node& reader) {
  const std::string unit = (writer.Text("logicalType").empty() ? reader : writer).Text("logicalType");
  return [factor = unit.ends_with("millis") ? 1000 : 1](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    int64_t time_us = 0;
    if (__builtin_mul_overflow(cursor.Long(), factor, &time_us))
      DatumCursor::Fail("has a time that no timestamp can hold");
    Put<arrow::TimestampBuilder>(builder, time_us);
  };
}

Appender DecimalAppender(const Node& writer, const Node& reader, int precision) {
  const int scale = NumberIn(reader, "scale");
  const int written_scale = writer.Text("logicalType").empty() ? scale : NumberIn(writer, "scale");
  return [&writer, precision, scale, written_scale](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    std::string_view bytes = cursor.BytesOf(writer);
    // A wide `fixed` repeats the sign in its first bytes.
    while (bytes.size() > 1 && static_cast<int8_t>(bytes[0]) == static_cast<int8_t>(bytes[1]) >> 7)
      bytes.remove_prefix(1);
    auto number =
        arrow::Decimal128::FromBigEndian(reinterpret_cast<const uint8_t*>(bytes.data()),
                                         static_cast<int32_t>(std::min<size_t>(bytes.size(), INT32_MAX)));
    if (number.ok() && scale != written_scale) number = number->Rescale(written_scale, scale);
    if (!number.ok() || !number->FitsInPrecision(precision))
      DatumCursor::Fail(fmt::format("has a decimal that DECIMAL({}, {}) cannot hold", precision, scale));
    Put<arrow::Decimal128Builder>(builder, *number);
  };
}

Appender EnumAppender(const Node& writer, const Node& reader) {
  std::vector<std::string> symbols = writer.symbols;
  if (&writer != &reader) {
    const std::set<std::string_view> known(reader.symbols.begin(), reader.symbols.end());
    for (std::string& symbol : symbols)
      symbol = known.contains(symbol) || reader.Text("default").empty() ? symbol : reader.Text("default");
  }
  return [symbols](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    Put<arrow::StringBuilder>(builder, std::string_view(symbols[cursor.Index(symbols.size())]));
  };
}

Appender ItemsAppender(const Node& writer, const Node& reader) {
  return [&writer, item = AppenderFor(*writer.parts.front(), *reader.parts.front())](
             DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    if (writer.kind == TypeKind::kArray) {
      auto& list = static_cast<arrow::ListBuilder&>(builder);
      Check(list.Append());
      return cursor.ForEachItem(writer, [&] { item(cursor, *list.value_builder()); });
    }
    auto& map = static_cast<arrow::MapBuilder&>(builder);
    Check(map.Append());
    cursor.ForEachItem(writer, [&] {
      Put<arrow::StringBuilder>(*map.key_builder(), cursor.String());
      item(cursor, *map.item_builder());
    });
  };
}

Appender DefaultAppender(const RecordField& field) {
  if (!field.default_value)
    return Failing(fmt::format("lacks the field `{}`, which has no default", field.name));
  return [bytes = EncodedDefault(field), append = AppenderFor(*field.type, *field.type)](
             DatumCursor& /*cursor*/, arrow::ArrayBuilder& builder) {
    DatumCursor of_default(bytes);
    append(of_default, builder);
  };
}

Appender RecordAppender(const Node& writer, const Node& reader) {
  struct Step {
    Appender append;  // If this is null, the field `skipped` is passed over.
    int child = 0;
    const Node* skipped = nullptr;
  };
  std::map<std::string_view, int> children;
  for (int child = 0; child < std::ssize(reader.fields); ++child) {
    for (const std::string& alias : reader.fields[child].aliases) children.try_emplace(alias, child);
    children[reader.fields[child].name] = child;
  }
  std::vector<Step> steps;
  std::vector<bool> is_written(reader.fields.size());
  for (const RecordField& field : writer.fields) {
    const auto found = children.find(field.name);
    if (found == children.end() || is_written[found->second]) {
      steps.push_back({.skipped = field.type});
      continue;
    }
    is_written[found->second] = true;
    steps.push_back({AppenderFor(*field.type, *reader.fields[found->second].type), found->second});
  }
  for (int child = 0; child < std::ssize(reader.fields); ++child) {
    if (!is_written[child]) steps.push_back({DefaultAppender(reader.fields[child]), child});
  }
  return [steps = std::move(steps)](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    Check(static_cast<arrow::StructBuilder&>(builder).Append());
    for (const Step& step : steps)
      step.append ? step.append(cursor, *builder.child(step.child)) : cursor.Skip(*step.skipped);
  };
}

Appender BranchAppender(const Node& writer, const Node& reader) {
  std::vector<Appender> branches;
  for (const Node* branch : writer.parts) branches.push_back(AppenderFor(*branch, reader));
  return [branches = std::move(branches)](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    branches[cursor.Index(branches.size())](cursor, builder);
  };
}

Appender MemberAppender(const Node& writer, const Node& reader) {
  if (const Node* only = OnlyMember(reader)) return AppenderFor(writer, *only);
  const std::vector<const Node*> members = reader.Members();
  auto member = std::ranges::find_if(
      members, [&](const Node* own) { return own->kind == writer.kind && own->name == writer.name; });
  if (member == members.end())
    member = std::ranges::find_if(members, [&](const Node* own) { return IsPromoted(writer, *own); });
  if (member == members.end()) return Mismatch(writer, reader);
  return [append = AppenderFor(writer, **member), chosen = member - members.begin()](
             DatumCursor& cursor, arrow::ArrayBuilder& builder) {
    Check(static_cast<arrow::StructBuilder&>(builder).Append());
    for (int child = 0; child < builder.num_children(); ++child)
      child == chosen ? append(cursor, *builder.child(child)) : Check(builder.child(child)->AppendNull());
  };
}

Appender PlainAppender(const Node& writer, const Node& reader) {
  const TypePtr type = ArrowTypeOf(reader);
  switch (type->id()) {
    case arrow::Type::BOOL:
      return [](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
        Put<arrow::BooleanBuilder>(builder, cursor.Boolean());
      };
    case arrow::Type::INT32:
      return NumberAppender<arrow::Int32Builder>(writer.kind);
    case arrow::Type::DATE32:
      return NumberAppender<arrow::Date32Builder>(writer.kind);
    case arrow::Type::INT64:
      return NumberAppender<arrow::Int64Builder>(writer.kind);
    case arrow::Type::FLOAT:
      return NumberAppender<arrow::FloatBuilder>(writer.kind);
    case arrow::Type::DOUBLE:
      return NumberAppender<arrow::DoubleBuilder>(writer.kind);
    case arrow::Type::TIMESTAMP:
      return TimeAppender(writer, reader);
    case arrow::Type::DECIMAL128:
      return DecimalAppender(writer, reader, static_cast<const arrow::DecimalType&>(*type).precision());
    case arrow::Type::STRING:
      return [](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
        Put<arrow::StringBuilder>(builder, cursor.String());
      };
    default:
      return [&writer](DatumCursor& cursor, arrow::ArrayBuilder& builder) {
        Put<arrow::BinaryBuilder>(builder, cursor.BytesOf(writer));
      };
  }
}

TypePtr StructTypeOf(const Node& type) {
  arrow::FieldVector fields;
  for (const RecordField& field : type.fields)
    fields.push_back(arrow::field(field.name, ArrowTypeOf(*field.type)));
  for (const Node* member : type.kind == TypeKind::kUnion ? type.Members() : std::vector<const Node*>())
    fields.push_back(arrow::field(fmt::format("member{}", fields.size()), ArrowTypeOf(*member)));
  return arrow::struct_(fields);
}

}  // namespace

TypePtr ArrowTypeOf(const Node& type) {
  const std::string logical = type.Text("logicalType");
  switch (type.kind) {
    case TypeKind::kNull:
      return arrow::null();
    case TypeKind::kBoolean:
      return arrow::boolean();
    case TypeKind::kInt:
      return logical == "date" ? arrow::date32() : arrow::int32();
    case TypeKind::kLong:
      return LongTypeOf(logical);
    case TypeKind::kFloat:
      return arrow::float32();
    case TypeKind::kDouble:
      return arrow::float64();
    case TypeKind::kBytes:
    case TypeKind::kFixed:
      return logical == "decimal" ? DecimalTypeOf(type) : arrow::binary();
    case TypeKind::kString:
    case TypeKind::kEnum:
      return arrow::utf8();
    case TypeKind::kArray:
      return ListType(ArrowTypeOf(*type.parts.front()));
    case TypeKind::kMap:
      return MapType(arrow::utf8(), ArrowTypeOf(*type.parts.front()));
    default:
      return type.kind == TypeKind::kUnion && OnlyMember(type) ? ArrowTypeOf(*OnlyMember(type))
                                                               : StructTypeOf(type);
  }
}

Appender AppenderFor(const Node& writer, const Node& reader) {
  if (writer.kind == TypeKind::kUnion) return BranchAppender(writer, reader);
  if (writer.kind == TypeKind::kNull)
    return [](DatumCursor& /*cursor*/, arrow::ArrayBuilder& builder) { Check(builder.AppendNull()); };
  if (reader.kind == TypeKind::kUnion) return MemberAppender(writer, reader);
  if (!IsPromoted(writer, reader)) return Mismatch(writer, reader);
  if (reader.kind == TypeKind::kRecord) return RecordAppender(writer, reader);
  if (reader.kind == TypeKind::kEnum) return EnumAppender(writer, reader);
  return reader.parts.empty() ? PlainAppender(writer, reader) : ItemsAppender(writer, reader);
}

}  // namespace lakefold::avro
