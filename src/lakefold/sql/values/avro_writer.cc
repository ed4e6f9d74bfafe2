#include "lakefold/sql/values/avro_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "lakefold/base/avro/encode.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/values/errors.h"

namespace lakefold::sql {
namespace {

using avro::AppendCounted;
using avro::AppendZigZag;
using avro::TypeKind;

bool Suits(const Type& type, const avro::Node& node) {
  switch (node.kind) {
    case TypeKind::kBoolean:
      return type.is(Kind::kBoolean);
    case TypeKind::kInt:
      return (type.is_integer() && !type.is(Kind::kBigint)) || type.is(Kind::kDate);
    case TypeKind::kLong:
      return type.is_integer() || type.is_timestamp();
    case TypeKind::kFloat:
      return type.is(Kind::kFloat);
    case TypeKind::kDouble:
      return type.is_floating();
    case TypeKind::kString:
    case TypeKind::kEnum:
      return type.is(Kind::kString);
    case TypeKind::kBytes:
    case TypeKind::kFixed:
      return type.is(Kind::kBinary) || (type.is(Kind::kDecimal) && node.Text("logicalType") == "decimal" &&
                                        node.attributes.value("scale", 0) == type.scale());
    case TypeKind::kRecord:
      return type.is(Kind::kStruct);
    case TypeKind::kArray:
      return type.is(Kind::kArray);
    case TypeKind::kMap:
      return type.is(Kind::kMap) && type.key().is(Kind::kString);
    default:
      return false;
  }
}

[[noreturn]] void CannotHold(const avro::Node& node, const std::string& what) {
  throw Error(kTypeMismatch, fmt::format("Avro's {}{}{} cannot hold {}", avro::KindName(node.kind),
                                         node.name.empty() ? "" : " ", node.name, what));
}

void AppendRecord(const Value& value, const Type& type, const avro::Node& record, std::string& bytes) {
  for (const Field& field : type.fields()) {
    if (std::ranges::none_of(record.fields, [&](const avro::RecordField& own) {
          return EqualsIgnoreCase(own.name, field.name);
        }))
      CannotHold(record, fmt::format("the field `{}`", field.name));
  }
  for (const avro::RecordField& field : record.fields) {
    const auto given = std::ranges::find_if(
        type.fields(), [&](const Field& own) { return EqualsIgnoreCase(own.name, field.name); });
    try {
      given == type.fields().end()
          ? AppendAvro({}, {}, *field.type, bytes)
          : AppendAvro(value.items()[given - type.fields().begin()], given->type, *field.type, bytes);
    } catch (const Error& error) {
      throw error.While(fmt::format("writing the field `{}`", field.name));
    }
  }
}

void AppendItems(const Value& value, const Type& type, const avro::Node& node, std::string& bytes) {
  if (!value.items().empty()) AppendZigZag(std::ssize(value.items()), bytes);
  for (const Value& item : value.items()) {
    if (type.is(Kind::kMap)) AppendCounted(item.items()[0].text(), bytes);
    type.is(Kind::kMap) ? AppendAvro(item.items()[1], type.value(), *node.parts[0], bytes)
                        : AppendAvro(item, type.element(), *node.parts[0], bytes);
  }
  AppendZigZag(0, bytes);
}

void AppendBytes(const Value& value, const Type& type, const avro::Node& node, std::string& bytes) {
  const std::string own =
      type.is(Kind::kDecimal) ? avro::TwosComplement(value.number(), node.fixed_bytes) : value.text();
  if (node.kind != TypeKind::kFixed) return AppendCounted(own, bytes);
  if (own.size() != node.fixed_bytes) CannotHold(node, CountOf(std::ssize(own), "byte"));
  bytes += own;
}

// As in Spark, a time is written in milliseconds unless the schema asks for microseconds.
int64_t AvroNumber(const Value& value, const Type& type, const avro::Node& node) {
  if (!type.is_timestamp() || node.Text("logicalType").ends_with("micros")) return value.integer();
  if (node.Text("logicalType").ends_with("nanos")) CannotHold(node, "nanoseconds");
  return value.integer() / 1000 - (value.integer() % 1000 < 0 ? 1 : 0);
}

}  // namespace

void AppendAvro(const Value& value, const Type& type, const avro::Node& schema, std::string& bytes) {
  const auto takes = [&](const avro::Node* node) {
    return value.is_null() ? node->kind == TypeKind::kNull : Suits(type, *node);
  };
  const auto branch = std::ranges::find_if(schema.parts, takes);
  if (schema.kind == TypeKind::kUnion ? branch == schema.parts.end() : !takes(&schema))
    CannotHold(schema, value.is_null() ? "NULL" : "a value of type " + type.Name());
  switch (schema.kind) {
    case TypeKind::kUnion:
      AppendZigZag(branch - schema.parts.begin(), bytes);
      return AppendAvro(value, type, **branch, bytes);
    case TypeKind::kNull:
      return;
    case TypeKind::kBoolean:
      return bytes.push_back(value.is_true() ? 1 : 0);
    case TypeKind::kInt:
    case TypeKind::kLong:
      return AppendZigZag(AvroNumber(value, type, schema), bytes);
    case TypeKind::kFloat:
      return avro::AppendLittleEndian(static_cast<float>(value.real()), bytes);
    case TypeKind::kDouble:
      return avro::AppendLittleEndian(value.real(), bytes);
    case TypeKind::kEnum: {
      const auto symbol = std::ranges::find(schema.symbols, value.text());
      if (symbol == schema.symbols.end()) CannotHold(schema, fmt::format("'{}'", value.text()));
      return AppendZigZag(symbol - schema.symbols.begin(), bytes);
    }
    case TypeKind::kRecord:
      return AppendRecord(value, type, schema, bytes);
    case TypeKind::kArray:
    case TypeKind::kMap:
      return AppendItems(value, type, schema, bytes);
    default:
      return AppendBytes(value, type, schema, bytes);
  }
}

}  // namespace lakefold::sql
